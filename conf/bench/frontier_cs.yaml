# @package _global_
bench:
  folder: frontier_cs
  function: main
  source: null  # a checkout of Frontier-CS
  problem: example  # or the name of a folder in its algorithmic/problems
  reveal: false  # shows the model the checker's messages and the program's standard error, which may give a case away

evaluator:
  memory_mb: 1024

prompt:
  task: >-
    Solve this contest problem as well as you can. The judge gives each hidden case a ratio from 0 to 1, and 0 if the
    program crashes or breaks a limit. The score is 100 times the mean ratio.
