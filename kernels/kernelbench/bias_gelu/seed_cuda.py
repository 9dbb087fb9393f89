import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

THREADS = 256

# Without PyTorch's headers, nvcc takes a second and not a minute.
CUDA = """
#include <cmath>
#include <cstdint>

__device__ float gelu(float y) { return y / (1 + __expf(-1.5957691216f * (y + 0.044715f * y * y * y))); }

// Four values to a thread. A row's length is a multiple of four.
__global__ void bias_gelu(const float4* x, const float4* bias, float4* out, int quads) {
    int column = blockIdx.y * blockDim.x + threadIdx.x, place = blockIdx.x * quads + column;
    if (column >= quads) return;
    float4 a = x[place], b = bias[column];
    out[place] = make_float4(gelu(a.x + b.x), gelu(a.y + b.y), gelu(a.z + b.z), gelu(a.w + b.w));
}

void launch(const float* x, const float* bias, float* out, int rows, int columns, int threads) {
    dim3 grid(rows, (columns / 4 + threads - 1) / threads);
    bias_gelu<<<grid, threads>>>((const float4*)x, (const float4*)bias, (float4*)out, columns / 4);
}
"""
CPP = """
#include <torch/extension.h>

void launch(const float* x, const float* bias, float* out, int rows, int columns, int threads);

void run(at::Tensor x, at::Tensor bias, at::Tensor out, int rows, int columns, int threads) {
    launch(x.data_ptr<float>(), bias.data_ptr<float>(), out.data_ptr<float>(), rows, columns, threads);
}
"""
extension = load_inline("bias_gelu", CPP, CUDA, functions=["run"], no_implicit_headers=True)


class ModelNew(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        out = torch.empty_like(x)
        extension.run(x, self.bias, out, *x.shape, THREADS)
        return out
