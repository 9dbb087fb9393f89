# @package _global_
defaults:
  - vecadd
  - _self_

bench:
  problem: grayscale
