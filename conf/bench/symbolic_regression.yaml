# @package _global_
bench:
  folder: symbolic_regression
  function: run_search
  source: generated  # or published (LLM-SRBench), a folder with its files, or a table of measurements
  problem: PO0  # of LLM-SRBench
  target: null  # a table's column to predict
  inputs: null  # by default all the others
  decimal: auto  # or point or comma
  constants: 10
  max_size: 100

evaluator:
  timeout: 360
  memory_mb: 512

prompt:
  task: >-
    Find the law behind some measurements. run_search() returns func(x, params), which predicts the target from the
    columns x[:, i]. params holds ${bench.constants} constants, which are fitted for you by least squares. func is called
    once, on symbols, and must be one formula: arithmetic, comparisons, np.where, np.clip and NumPy's elementwise
    functions (exp, log, sqrt, abs, sign, minimum, maximum, trigonometric and hyperbolic ones). It cannot use `if` on
    them, the math module, np.asarray or sums over rows. Written out, it may have ${bench.max_size} operations, variables
    and numbers. The score is -log10(NMSE + 1e-12), where NMSE is the mean squared error over the target's variance. A
    value that is not finite fails the program. The winner is judged on other rows, so prefer a short law.
