# @package _global_
bench:
  folder: online_judge
  function: main
  source: null  # a folder with a statement and test cases; without one, an example
  seconds: 2  # of CPU time, for each case
  memory_mb: 512
  tolerance: 0  # absolute or relative, between numbers
  build: null  # these two are commands, for a language that is not built in
  run: null
  remote: null  # a Python file whose submit(source, suffix) sends a program to a judge elsewhere
  submit: winner  # if it passes the test cases; or all, for that judge to score the search in their place
  pause: 60  # seconds between submissions, which go one at a time

evaluator:
  memory_mb: 1024

target_score: 1  # once every case passes, nothing is left to select by

prompt:
  task: Solve this contest problem. The score is the share of its hidden test cases that the program passes.
