defaults:
  - evox
  - adaevolve@first
