_target_: discover.search.islands.Islands
islands: 4
population_size: 16
tournament_size: 3
context_programs: 2
migration_interval: 10
migrants: 1
