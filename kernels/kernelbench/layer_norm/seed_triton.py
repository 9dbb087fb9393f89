import torch
import triton
import triton.language as tl
from torch import nn

BLOCK = 4096
WARPS = 8


@triton.jit
def layer_norm(x, weight, bias, out, columns, BLOCK: tl.constexpr):
    row, total, squares = tl.program_id(0) * columns, 0.0, 0.0
    first = tl.load(x + row)  # sums about a value of the row lose little to cancellation
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        y = tl.where(column < columns, tl.load(x + row + column, column < columns) - first, 0.0)
        total, squares = total + tl.sum(y), squares + tl.sum(y * y)
    mean = total / columns
    factor = tl.rsqrt(squares / columns - mean * mean + 1e-5)
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        y = (tl.load(x + row + column, column < columns) - first - mean) * factor
        y = y * tl.load(weight + column, column < columns) + tl.load(bias + column, column < columns)
        tl.store(out + row + column, tl.maximum(y, 0.0), column < columns)


class ModelNew(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(columns))
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        out, (rows, columns) = torch.empty_like(x), x.shape
        layer_norm[(rows,)](x, self.weight, self.bias, out, columns, BLOCK, num_warps=WARPS)
        return out
