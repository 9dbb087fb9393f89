_target_: discover.search.shinka_native.Shinka
islands: 2
archive_size: 40
selection: weighted
selection_pressure: 10
context_programs: 2
patches:
  diff: 0.6
  full: 0.3
  cross: 0.1
temperatures: [0, 0.5, 1]
bandit: true
cost_weight: 0.5
scratchpad_interval: 10
migration_interval: 10
migrants: 0
