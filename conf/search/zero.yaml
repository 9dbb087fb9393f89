_target_: discover.search.zero.Zero
islands: 5
population_size: 10
tournament_size: 3
crossover_rate: 0.2
temperatures: [0.4, 0.8, 1.0]
context_programs: 2
migration_generations: 10
