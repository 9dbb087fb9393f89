"""Add a bias, and apply the tanh form of GELU."""

import torch
from torch import nn

rows = 8192
columns = 4096
ON_CPU = {"rows": 768, "columns": 2048}


class Model(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        y = x + self.bias
        return 0.5 * y * (1 + torch.tanh(0.7978845608 * (y + 0.044715 * y * y * y)))


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return [columns]
