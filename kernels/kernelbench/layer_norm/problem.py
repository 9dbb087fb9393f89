"""Normalise each row, and apply a ReLU."""

import torch
from torch import nn

rows = 8192
columns = 4096
ON_CPU = {"rows": 48, "columns": 1500}


class Model(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(columns))
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        return torch.relu(nn.functional.layer_norm(x, x.shape[1:], self.weight, self.bias, 1e-5))


def get_inputs():
    return [1 + 2 * torch.randn(rows, columns)]


def get_init_inputs():
    return [columns]
