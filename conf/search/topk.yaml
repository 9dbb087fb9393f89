_target_: discover.search.topk.TopK
context_programs: 4
