# @package _global_
bench:
  folder: arc
  function: transform_grid_attempt_1
  source: generated  # three tasks of our own; or published, a folder or a task's file
  version: 1  # of the published data
  split: training  # or evaluation
  task: 0  # an id, or a number within the split

evaluator:
  timeout: 60
  memory_mb: 512

target_score: 1  # once every training pair is matched, nothing is left to select by

prompt:
  task: >-
    Find the rule that turns each input grid below into its output, and write it as transform_grid_attempt_1(grid) and
    transform_grid_attempt_2(grid). Each takes a NumPy array of colours from 0 to 9, and returns one of up to 30 by 30.
    A pair is matched if either attempt gives its output exactly, so use the second for another reading of the rule.
    The score is 0.6 times the share of pairs matched, plus 0.4 times the better attempts' share of right cells.
    What counts in the end is an exact match on inputs that you are not shown, so a program that looks up these pairs is
    worthless. NumPy and SciPy are installed.
