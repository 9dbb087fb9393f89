import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

THREADS = 256

# Without PyTorch's headers, nvcc takes a second and not a minute.
CUDA = """
#include <cmath>
#include <cstdint>

__device__ float gated(float g, float u) { return g * u / (1 + __expf(-g)); }

// Four values to a thread. The size is a multiple of four.
__global__ void swiglu(const float4* gate, const float4* up, float4* out, int quads) {
    int place = blockIdx.x * blockDim.x + threadIdx.x;
    if (place >= quads) return;
    float4 g = gate[place], u = up[place];
    out[place] = make_float4(gated(g.x, u.x), gated(g.y, u.y), gated(g.z, u.z), gated(g.w, u.w));
}

void launch(const float* gate, const float* up, float* out, int size, int threads) {
    int blocks = (size / 4 + threads - 1) / threads;
    swiglu<<<blocks, threads>>>((const float4*)gate, (const float4*)up, (float4*)out, size / 4);
}
"""
CPP = """
#include <torch/extension.h>

void launch(const float* gate, const float* up, float* out, int size, int threads);

void run(at::Tensor gate, at::Tensor up, at::Tensor out, int size, int threads) {
    launch(gate.data_ptr<float>(), up.data_ptr<float>(), out.data_ptr<float>(), size, threads);
}
"""
extension = load_inline("swiglu", CPP, CUDA, functions=["run"], no_implicit_headers=True)


class ModelNew(nn.Module):
    def forward(self, gate, up):
        out = torch.empty_like(gate)
        extension.run(gate, up, out, out.numel(), THREADS)
        return out
