_target_: discover.search.beam_search.BeamSearch
width: 5
selection: diversity_weighted
diversity_weight: 0.3
temperature: 1
depth_penalty: 0
context_programs: 4
