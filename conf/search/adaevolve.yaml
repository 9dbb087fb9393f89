_target_: discover.search.adaevolve.AdaEvolve
islands: 2
population_size: 20
context_programs: 4

adaptive: true
decay: 0.9
intensity_min: 0.15
intensity_max: 0.5
fixed_intensity: 0.4
gain_scale: 0.01

ucb: true
ucb_exploration: 1.41
ucb_min_visits: 3

migration_interval: 15
migrants: 5

max_islands: 5
spawn_productivity: 0.015
spawn_cooldown: 30
spawn_window: 100

unified_archive: true
blend:
  pareto: 0.4
  fitness: 1
  novelty: 0
  elite_ratio: 0.2
distance: code

paradigms: 3
paradigm_uses: 2
paradigm_window: 10
paradigm_threshold: 0.12

pareto_objectives: []
higher_is_better: {}
