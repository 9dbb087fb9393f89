# @package _global_
bench:
  folder: ale_bench
  function: main
  source: generated  # an example that needs no toolkit; or published, or a folder with the problem's zip file
  problem: null  # such as ahc039
  cases: 50  # public, from the seeds 0, 1 and so on
  lite: true  # scores the winner on the toolkit's lite set of private cases; false for all of them
  workers: 1  # cases that the toolkit runs at once

evaluator:
  cpus: ${bench.workers}
  memory_mb: 1024

prompt:
  task: >-
    Solve this heuristic contest problem with one whole program in C++20, which reads standard input and writes standard
    output. The score is the mean over ${bench.cases} cases, negated if lower is better. In that event every case must be
    accepted, and otherwise a rejected case earns 0.
