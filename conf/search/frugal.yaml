defaults:
  - islands@model_free
  - _self_

_target_: discover.search.frugal.Frugal
spare_evaluations: 8
tune: true
graft: true
pick_lineages: true
pick_models: true
starts: 3
restarts: true
lineages: 5
skip_waste: true
repair: true
memory: 8
