import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

WARPS = 8

# Without PyTorch's headers, nvcc takes a second and not a minute.
CUDA = """
#include <cmath>
#include <cstdint>

template <class Join> __device__ float across_block(float value, Join join, float neutral) {
    __shared__ float partial[32];
    for (int step = 16; step; step /= 2) value = join(value, __shfl_xor_sync(~0u, value, step));
    __syncthreads();
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : neutral;
    for (int step = 16; step; step /= 2) value = join(value, __shfl_xor_sync(~0u, value, step));
    return value;
}
__device__ float block_sum(float value) { return across_block(value, [](float a, float b) { return a + b; }, 0); }

__global__ void rms_norm(const float* x, const float* residual, const float* weight, float* out, int columns) {
    x += blockIdx.x * columns, residual += blockIdx.x * columns, out += blockIdx.x * columns;
    float squares = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x) squares += (x[i] + residual[i]) * (x[i] + residual[i]);
    float factor = rsqrtf(block_sum(squares) / columns + 1e-5f);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) out[i] = (x[i] + residual[i]) * factor * weight[i];
}

void launch(const float* x, const float* residual, const float* weight, float* out, int rows, int columns, int warps) {
    rms_norm<<<rows, 32 * warps>>>(x, residual, weight, out, columns);
}
"""
CPP = """
#include <torch/extension.h>

void launch(const float* x, const float* residual, const float* weight, float* out, int rows, int columns, int warps);

void run(at::Tensor x, at::Tensor residual, at::Tensor weight, at::Tensor out, int rows, int columns, int warps) {
    launch(
        x.data_ptr<float>(), residual.data_ptr<float>(), weight.data_ptr<float>(), out.data_ptr<float>(), rows, columns, warps);
}
"""
extension = load_inline("rms_norm", CPP, CUDA, functions=["run"], no_implicit_headers=True)


class ModelNew(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(columns))

    def forward(self, x, residual):
        out = torch.empty_like(x)
        extension.run(x, residual, self.weight, out, *x.shape, WARPS)
        return out
