# @package _global_
bench:
  folder: image_gen
  function: prompt
  source: generated  # or a table with the columns criterion and weight
  decimal: auto  # or point or comma, for the weights
  max_chars: 4000

file_suffix: .txt

operators:
  diff: 0
  rewrite: 1

evaluator:
  timeout: 1800
  cpus: 0.5  # it waits for the models

held_out:
  repeats: 3  # the best of many pictures was lucky, so the winner's prompt is tried again

prompt:
  task: >-
    The program is plain text, of up to ${bench.max_chars} characters: the prompt for a model that makes one picture. A
    vision model, which sees only the picture, marks it against each line of a rubric. The score is the weighted mean of
    the marks, from 0 to 1.
