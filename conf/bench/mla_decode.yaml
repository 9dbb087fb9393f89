# @package _global_
defaults:
  - vecadd
  - _self_

bench:
  problem: mla_decode
  compile: false  # it would unroll the loop over the batch
