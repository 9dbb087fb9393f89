import torch
from torch import nn

ROWS = 256  # at a time, so that the steps between stay in the cache


class ModelNew(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        out = torch.empty_like(x)
        for part, target in zip(x.split(ROWS), out.split(ROWS), strict=True):
            y = part + self.bias
            torch.mul(0.5 * y, 1 + torch.tanh(0.7978845608 * (y + 0.044715 * y * y * y)), out=target)
        return out
