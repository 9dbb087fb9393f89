import torch
import triton
import triton.language as tl
from torch import nn

BLOCK = 4096
WARPS = 8


@triton.jit
def softmax(x, out, scale, columns, BLOCK: tl.constexpr):
    row = tl.program_id(0) * columns
    top, total = -float("inf"), 0.0
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        y = tl.load(x + row + column, column < columns, -float("inf")) * scale
        higher = tl.maximum(top, tl.max(y))
        top, total = higher, total * tl.exp(top - higher) + tl.sum(tl.exp(y - higher))
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        y = tl.load(x + row + column, column < columns) * scale
        tl.store(out + row + column, tl.exp(y - top) / total, column < columns)


class ModelNew(nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def forward(self, x):
        out, (rows, columns) = torch.empty_like(x), x.shape
        softmax[(rows,)](x, out, self.scale, columns, BLOCK, num_warps=WARPS)
        return out
