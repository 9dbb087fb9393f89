import torch
import triton
import triton.language as tl
from torch import nn

BLOCK = 4096
WARPS = 8


@triton.jit
def cross_entropy(logits, targets, out, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    top, total = -float("inf"), 0.0
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        y = tl.load(logits + row * columns + column, column < columns, -float("inf"))
        higher = tl.maximum(top, tl.max(y))
        top, total = higher, total * tl.exp(top - higher) + tl.sum(tl.exp(y - higher))
    tl.store(out + row, top + tl.log(total) - tl.load(logits + row * columns + tl.load(targets + row)))


class ModelNew(nn.Module):
    def forward(self, logits, targets):
        out, (rows, columns) = torch.empty(len(logits), device=logits.device), logits.shape
        cross_entropy[(rows,)](logits, targets, out, columns, BLOCK, num_warps=WARPS)
        return out
