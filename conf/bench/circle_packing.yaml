# @package _global_
bench:
  folder: circle_packing
  function: run_packing
  n: 26

evaluator:
  timeout: 360
  cpus: 1
  gpus: 0
  memory_mb: 512

prompt:
  task: >-
    Place ${bench.n} circles in the unit square so that the sum of their radii is as large as possible.
    The radii may differ. No two circles may overlap, and none may cross the square's edge.
    run_packing() returns the centres (shape ${bench.n} by 2), the radii (length ${bench.n}) and their sum.
    The score is the sum, recomputed from the centres and radii. An overlap of up to 1e-6 is removed by
    shrinking the circles, and a larger one makes the answer invalid. NumPy and SciPy are installed.
