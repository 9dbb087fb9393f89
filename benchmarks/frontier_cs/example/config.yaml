# A model-written problem, in the layout of Frontier-CS.
type: default
checker: chk.cc
time: 1s
memory: 256m
subtasks:
  - score: 100
    n_cases: 3
