# A model-written task in lm-evaluation-harness's own format.
task: word_problems
custom_dataset: !function word_problems.dataset
output_type: generate_until
training_split: train
test_split: test
doc_to_text: "Problem: {{problem}}"
doc_to_target: "{{answer}}"
generation_kwargs:
  until: ["Problem:"]
  temperature: 0
filter_list:
  - name: last-number
    filter:
      - {function: regex, regex_pattern: '-?\d[\d,]*(?:\.\d+)?', group_select: -1}
      - {function: take_first}
metric_list:
  - {metric: exact_match, aggregation: mean, higher_is_better: true, regexes_to_ignore: [","]}
