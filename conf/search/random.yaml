defaults:
  - zero
  - _self_

_target_: discover.search.zero.Random
