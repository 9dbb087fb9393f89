# @package _global_
bench:
  folder: lm_eval
  function: prompt
  tasks: [word_problems]  # this one is shipped; or the harness's own, such as gsm8k, or a task's YAML file
  source: published  # each task's own data set, or a folder with a copy of it
  metric: null  # each task's first; or a name, or "NAME,FILTER"
  questions: 100  # at most, of each task, for the search, and as many again are held out
  shots: null  # as the task has it
  max_chars: 4000

file_suffix: .txt

operators:
  diff: 0
  rewrite: 1

evaluator:
  timeout: 3600
  memory_mb: 512

prompt:
  task: >-
    The program is plain text, of up to ${bench.max_chars} characters: the system prompt of a language model that is
    tested by lm-evaluation-harness. The harness reads an answer out of each reply and marks it, and the score is the
    mean over the tasks. The winner is judged on other questions, so teach a method and a form of answer, and do not list
    answers.
