# @package _global_
bench:
  folder: rust_adaptive_sort
  function: adaptive_sort
  elements: 2000000  # for each pattern, over all its arrays
  rounds: 3  # the fastest counts

evaluator:
  memory_mb: 1024

held_out:
  repeats: 5  # the best of many timings was lucky, so the winner is scored again

prompt:
  task: >-
    Write `pub fn adaptive_sort<T: Ord + Clone>(arr: &mut [T])` in Rust 2021, as a module with no main, no unsafe code
    and no crates. It must sort any slice in ascending order, and need not be stable. It is timed on arrays
    of 1,000 and 10,000 integers in five patterns: random, nearly_sorted (5% out of place), reversed, duplicates (16
    values) and partly_sorted (the first 30%). The score is the geometric mean, over the patterns, of the CPU time of
    the standard library's sort_unstable divided by yours, so calling that scores about 1. Threads gain nothing.
