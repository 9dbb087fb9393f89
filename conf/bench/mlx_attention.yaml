# @package _global_
bench:
  folder: mlx_attention
  function: qwen3_custom_gqa_attention
  device: auto  # metal on Apple silicon, which is untested, and else cpu
  context: 1024  # keys in the timed step of decoding
  prefill: 64  # tokens in the timed prefill
  rounds: 7  # timed calls of each

evaluator:
  timeout: 300
  memory_mb: 1024

held_out:
  repeats: 10  # the best of many timings was lucky, so the winner is scored again

prompt:
  task: >-
    Make grouped-query attention on MLX as fast as you can. qwen3_custom_gqa_attention(queries, keys, values, scale, mask)
    gets bfloat16 arrays of shapes (B, 16, L, 128), (B, 8, S, 128) and (B, 8, S, 128), and returns one like the queries.
    Query heads 2h and 2h + 1 use key and value head h. mask is None for no mask, "causal", where query i sees the keys up
    to i + S - L, or a boolean array of shape (B, 1, L, S) that is true where a key is seen. Every call has new inputs, and
    is checked: no head's output for a query may be off by over 4% of its length. Checks use any B, L and S, and logits
    above 100. The score is the geometric mean of the speed-ups over mx.fast.scaled_dot_product_attention, for L = 1 and
    S = ${bench.context} with no mask, and for L = S = ${bench.prefill} with a causal one.
