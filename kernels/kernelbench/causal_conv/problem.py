"""A causal convolution of each channel by itself, and a SiLU."""

import torch
from torch import nn

batch = 16
channels = 1024
length = 2048
taps = 4
ON_CPU = {"batch": 2, "channels": 24, "length": 1500}


class Model(nn.Module):
    def __init__(self, channels, taps):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(channels, 1, taps))

    def forward(self, x):
        channels, _, taps = self.weight.shape
        y = nn.functional.conv1d(nn.functional.pad(x, (taps - 1, 0)), self.weight, groups=channels)
        return nn.functional.silu(y)


def get_inputs():
    return [torch.randn(batch, channels, length)]


def get_init_inputs():
    return [channels, taps]
