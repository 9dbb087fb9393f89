"""Gate one tensor by the SiLU of another."""

import torch
from torch import nn

rows = 8192
columns = 4096
ON_CPU = {"rows": 48, "columns": 1500}


class Model(nn.Module):
    def forward(self, gate, up):
        return gate * torch.sigmoid(gate) * up


def get_inputs():
    return [torch.randn(rows, columns), torch.randn(rows, columns)]


def get_init_inputs():
    return []
