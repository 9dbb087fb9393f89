# EVOLVE-BLOCK-START
import mlx.core as mx


def qwen3_custom_gqa_attention(queries, keys, values, scale=1.0, mask=None):
    """Copies each key and value head for the query heads that share it."""
    group = queries.shape[1] // keys.shape[1]
    keys, values = (mx.repeat(each.astype(mx.float32), group, axis=1) for each in (keys, values))
    logits = queries.astype(mx.float32) @ keys.swapaxes(2, 3) * scale
    if isinstance(mask, str):
        rows, columns = logits.shape[2:]
        mask = mx.arange(columns - rows, columns)[:, None] >= mx.arange(columns)
    if mask is not None:
        logits = mx.where(mask, logits, -mx.inf)
    return (mx.softmax(logits, axis=3) @ values).astype(queries.dtype)


# EVOLVE-BLOCK-END
