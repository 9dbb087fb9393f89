import torch
import triton
import triton.language as tl
from torch import nn

M = 64
N = 128
K = 16
WARPS = 4
STAGES = 3


@triton.jit
def linear_relu(x, weight, bias, out, rows, inner, columns, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    row = (tl.program_id(0) * M + tl.arange(0, M))[:, None]
    column = (tl.program_id(1) * N + tl.arange(0, N))[None, :]
    y = tl.zeros((M, N), tl.float32)
    for start in range(0, inner, K):
        k = start + tl.arange(0, K)
        a = tl.load(x + row * inner + k[None, :], (row < rows) & (k[None, :] < inner), 0)
        b = tl.load(weight + k[:, None] * columns + column, (k[:, None] < inner) & (column < columns), 0)
        y = tl.dot(a, b, y, input_precision="ieee")
    y = tl.maximum(y + tl.load(bias + column, column < columns), 0.0)
    tl.store(out + row * columns + column, y, (row < rows) & (column < columns))


class ModelNew(nn.Module):
    def __init__(self, inner, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inner, columns) / inner**0.5)
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        rows, (inner, columns) = len(x), self.weight.shape
        out, grid = x.new_empty(rows, columns), (triton.cdiv(rows, M), triton.cdiv(columns, N))
        linear_relu[grid](
            x, self.weight, self.bias, out, rows, inner, columns, M, N, K, num_warps=WARPS, num_stages=STAGES
        )
        return out
