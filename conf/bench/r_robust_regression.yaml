# @package _global_
bench:
  folder: r_robust_regression
  function: robust_regression
  draws: 100  # data sets of each kind, drawn anew for each evaluation

evaluator:
  memory_mb: 512

held_out:
  repeats: 5  # the best of many draws was lucky, so the winner is scored again

prompt:
  task: >-
    Write robust_regression(X, y) in base R. X is a matrix with no column of ones, and y is linear in it, with an
    intercept and Gaussian noise. Some rows are outliers, whose y is shifted far up or down. Return a list whose
    `predictions` holds, for each row, your estimate of y without noise or shift. There are ${bench.draws} data sets of
    each of four kinds: 100 rows and 3 features with no outliers, 10% or 20%, and 200 rows and 5 features with 15%.
    A kind earns the squared error of least squares on the true inliers, divided by yours, both from the true line.
    The score is the mean over the kinds. A fit may take 0.1 s of CPU time on average.
