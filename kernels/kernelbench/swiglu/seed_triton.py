import torch
import triton
import triton.language as tl
from torch import nn

BLOCK = 2048
WARPS = 4


@triton.jit
def swiglu(gate, up, out, size, BLOCK: tl.constexpr):
    place = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = tl.load(gate + place, place < size)
    tl.store(out + place, g * tl.sigmoid(g) * tl.load(up + place, place < size), place < size)


class ModelNew(nn.Module):
    def forward(self, gate, up):
        out = torch.empty_like(gate)
        swiglu[(triton.cdiv(out.numel(), BLOCK),)](gate, up, out, out.numel(), BLOCK, num_warps=WARPS)
        return out
