# @package _global_
bench:
  folder: kernels
  function: null
  family: gpu_mode
  problem: vecadd
  device: auto
  backend: any
  trials: 2
  timing_seconds: 0.3
  compile: true

evaluator:
  timeout: 600

ray:
  wait_seconds: 0

prompt:
  task: Make this function as fast as you can. The score rises as the geometric mean of its times on TIMED falls.
