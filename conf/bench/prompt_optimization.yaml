# @package _global_
bench:
  folder: prompt_optimization
  function: prompt
  source: generated  # or published (HotPotQA), a folder with its files, or a table of questions and answers
  corpus: null  # a table of passages to retrieve from; HotPotQA has Wikipedia's abstracts
  questions: 300  # at most, for the search, and as many again are held out
  passages: 7
  question_column: question
  answer_column: answer
  max_chars: 4000

file_suffix: .txt

operators:
  diff: 0
  rewrite: 1

evaluator:
  timeout: 3600
  cpus: 0.5  # it waits for the model

prompt:
  task: >-
    The program is plain text, of up to ${bench.max_chars} characters: an instruction to a language model that answers
    questions, one at a time, and may be given passages with each. The model is also told to end its reply with a line
    "Answer: ...". The score is the share of those lines that match the right answer exactly, but for letter case,
    punctuation and articles. The winner is judged on other questions, so teach a method and a form of answer, and do not
    list answers.
