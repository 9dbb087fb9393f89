"""Add a residual, and divide each row by its root mean square."""

import torch
from torch import nn

rows = 8192
columns = 4096
ON_CPU = {"rows": 48, "columns": 1500}


class Model(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(columns))

    def forward(self, x, residual):
        y = x + residual
        return y * torch.rsqrt(y.square().mean(dim=1, keepdim=True) + 1e-5) * self.weight


def get_inputs():
    return [torch.randn(rows, columns), torch.randn(rows, columns)]


def get_init_inputs():
    return [columns]
