"""The cross-entropy loss of each row."""

import torch
from torch import nn

rows = 4096
columns = 8192
ON_CPU = {"rows": 48, "columns": 1500}


class Model(nn.Module):
    def forward(self, logits, targets):
        return nn.functional.cross_entropy(logits, targets, reduction="none")


def get_inputs():
    return [3 * torch.randn(rows, columns), torch.randint(columns, (rows,))]


def get_init_inputs():
    return []
