# @package _global_
bench:
  folder: function_minimization
  function: run_search
  cases: 100  # drawn anew for each evaluation
  budget: 100  # calls of the function in each

evaluator:
  timeout: 120
  memory_mb: 512

held_out:
  repeats: 10  # the best of many draws was lucky, so the winner is scored again

prompt:
  task: >-
    Find the global minimum of a smooth function with many basins, from few of its values. run_search(f, bounds, budget)
    returns (x, y), and may call f(x, y) up to budget = ${bench.budget} times, on two numbers. One call more is invalid.
    In each of ${bench.cases} cases, f is a wide bowl with ripples about 3 apart, which is moved, turned and raised at
    random. Its minimum lies inside the square that bounds = (-5, 5) gives, and f is defined outside it too.
    With gap = f(x, y) - min f, the score is the mean of 1 / (1 + gap). NumPy and SciPy are installed.
