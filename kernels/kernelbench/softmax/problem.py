"""Scale each row, and take its softmax."""

import torch
from torch import nn

rows = 8192
columns = 4096
ON_CPU = {"rows": 48, "columns": 1500}


class Model(nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def forward(self, x):
        return torch.softmax(x * self.scale, dim=1)


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return [2.0]
