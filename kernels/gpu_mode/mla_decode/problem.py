"""One step of DeepSeek's latent attention, in bfloat16. Any precision will do that keeps within the tolerance.

The cache's first `position` entries are filled. The step writes the next, attends over them all, and returns its output
and the cache.
"""

import torch
from torch.nn.functional import linear

TOLERANCE, FREE_PRECISION = 6e-2, True
BATCH, DIM, HEADS, QUERY_RANK, CAPACITY = 128, 7168, 128, 1536, 8192
LATENT, ROTARY, HEAD = 512, 64, 128
TESTS = [{"position": position} for position in (128, 512, 1024, 2048)]
TIMED = [{"position": position} for position in (4096, 6144)]
ON_CPU = {"BATCH": 2, "DIM": 256, "HEADS": 4, "QUERY_RANK": 64, "CAPACITY": 256}
ON_CPU |= {"TESTS": [{"position": 37}], "TIMED": [{"position": 200}]}


def generate_input(position):
    def matrix(rows, columns):
        return torch.randn(rows, columns, dtype=torch.bfloat16) / columns**0.5

    config = {
        "position": position,
        "query_down": matrix(QUERY_RANK, DIM),
        "query_up": matrix(HEADS * (HEAD + ROTARY), QUERY_RANK),
        "latent_down": matrix(LATENT + ROTARY, DIM),
        "latent_up": matrix(HEADS * 2 * HEAD, LATENT),  # for each head, its keys and then its values
        "out": matrix(DIM, HEADS * HEAD),
    }
    cache = torch.zeros(BATCH, CAPACITY, LATENT + ROTARY, dtype=torch.bfloat16)
    cache[:, :position].normal_()
    return config, torch.randn(BATCH, 1, DIM, dtype=torch.bfloat16), cache


def rotated(x, positions):
    """RoPE, which pairs each value with the one half a width away."""
    half = x.shape[-1] // 2
    angles = positions[:, None] * 10000 ** (-torch.arange(half, device=x.device) / half)
    a, b = x.float().split(half, dim=-1)
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], dim=-1).to(x.dtype)


def ref_kernel(data):
    config, x, cache = data
    position = config["position"]
    cache[:, position] = linear(x[:, 0], config["latent_down"])
    queries = linear(linear(x[:, 0], config["query_down"]), config["query_up"]).unflatten(1, (-1, HEAD + ROTARY))
    positions, attended = torch.arange(position + 1, device=x.device), []
    for query, past in zip(queries, cache[:, : position + 1], strict=True):  # all at once would take 50 GB
        keys, values = linear(past[:, :LATENT], config["latent_up"]).unflatten(1, (-1, 2, HEAD)).unbind(2)
        scores = torch.einsum("hd,thd->ht", query[:, :HEAD], keys).float()
        scores += rotated(query[:, HEAD:], positions[-1:]) @ rotated(past[:, LATENT:], positions).T
        weights = torch.softmax(scores / (HEAD + ROTARY) ** 0.5, dim=1).to(x.dtype)
        attended.append(torch.einsum("ht,thd->hd", weights, values).flatten())
    return linear(torch.stack(attended), config["out"])[:, None], cache
