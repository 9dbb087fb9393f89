# What `discover synthesize` sets on top of config.yaml; docs/synthesize.md explains it.
search:
  _target_: discover.synthesize.synthesis.Synthesis
  patience: 3
  audits: 3

in_flight: 1  # each step builds on the last, and has the machine to itself while it is timed
prompt:
  attempts: 1  # the roles deal with a failure themselves
  artifact_chars: 6000
evaluator:
  timeout: 120
