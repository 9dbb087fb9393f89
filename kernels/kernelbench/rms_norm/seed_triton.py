import torch
import triton
import triton.language as tl
from torch import nn

BLOCK = 4096
WARPS = 8


@triton.jit
def rms_norm(x, residual, weight, out, columns, BLOCK: tl.constexpr):
    row, squares = tl.program_id(0) * columns, 0.0
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        y = tl.load(x + row + column, column < columns, 0) + tl.load(residual + row + column, column < columns, 0)
        squares += tl.sum(y * y)
    factor = tl.rsqrt(squares / columns + 1e-5)
    for start in range(0, columns, BLOCK):
        column = start + tl.arange(0, BLOCK)
        y = tl.load(x + row + column, column < columns) + tl.load(residual + row + column, column < columns)
        tl.store(out + row + column, y * factor * tl.load(weight + column, column < columns), column < columns)


class ModelNew(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(columns))

    def forward(self, x, residual):
        out, (rows, columns) = torch.empty_like(x), x.shape
        rms_norm[(rows,)](x, residual, self.weight, out, columns, BLOCK, num_warps=WARPS)
        return out
