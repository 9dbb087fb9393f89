# @package _global_
bench:
  folder: kernels
  function: null
  family: kernelbench
  level: null
  problem: null
  source: null
  device: auto
  backend: any
  precision: fp32
  trials: 5
  timing_seconds: 0.3
  compile: true

evaluator:
  timeout: 600

ray:
  wait_seconds: 0

prompt:
  task: Make this PyTorch model as fast as you can. The score is the speed-up over running it eagerly.
