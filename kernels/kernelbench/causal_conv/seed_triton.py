import torch
import triton
import triton.language as tl
from torch import nn

BLOCK = 1024
WARPS = 4


@triton.jit
def causal_conv(x, weight, out, channels, length, TAPS: tl.constexpr, BLOCK: tl.constexpr):
    row, step = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    y = tl.zeros((BLOCK,), tl.float32)
    for tap in tl.static_range(TAPS):
        source = step + tap - (TAPS - 1)
        value = tl.load(x + row * length + source, (source >= 0) & (step < length), 0)
        y += value * tl.load(weight + row % channels * TAPS + tap)
    tl.store(out + row * length + step, y * tl.sigmoid(y), step < length)


class ModelNew(nn.Module):
    def __init__(self, channels, taps):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(channels, 1, taps))

    def forward(self, x):
        out, (batch, channels, length) = torch.empty_like(x), x.shape
        grid = batch * channels, triton.cdiv(length, BLOCK)
        causal_conv[grid](x, self.weight, out, channels, length, self.weight.shape[2], BLOCK, num_warps=WARPS)
        return out
