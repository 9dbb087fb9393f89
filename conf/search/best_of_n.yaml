_target_: discover.search.best_of_n.BestOfN
n: 5
context_programs: 4
