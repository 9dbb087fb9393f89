"""A matrix product, a bias and a ReLU."""

import torch
from torch import nn

rows = 4096
inner = 1024
columns = 2048
ON_CPU = {"rows": 150, "inner": 100, "columns": 170}


class Model(nn.Module):
    def __init__(self, inner, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inner, columns) / inner**0.5)
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        return torch.relu(x @ self.weight + self.bias)


def get_inputs():
    return [torch.randn(rows, inner)]


def get_init_inputs():
    return [inner, columns]
