import torch
import triton
import triton.language as tl
from torch import nn

BLOCK = 2048
WARPS = 4


@triton.jit
def bias_gelu(x, bias, out, columns, BLOCK: tl.constexpr):
    column = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    place, inside = tl.program_id(0) * columns + column, column < columns
    y = tl.load(x + place, inside) + tl.load(bias + column, inside)
    tl.store(out + place, y * tl.sigmoid(1.5957691216 * (y + 0.044715 * y * y * y)), inside)


class ModelNew(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        out, (rows, columns) = torch.empty_like(x), x.shape
        bias_gelu[rows, triton.cdiv(columns, BLOCK)](x, self.bias, out, columns, BLOCK, num_warps=WARPS)
        return out
