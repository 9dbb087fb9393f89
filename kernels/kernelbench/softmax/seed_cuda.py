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
__device__ float block_max(float value) {
    return across_block(value, [](float a, float b) { return fmaxf(a, b); }, -INFINITY);
}

__global__ void softmax(const float* x, float* out, float scale, int columns) {
    x += blockIdx.x * columns, out += blockIdx.x * columns;
    float top = -INFINITY, total = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x) top = fmaxf(top, x[i] * scale);
    top = block_max(top);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) total += __expf(x[i] * scale - top);
    total = block_sum(total);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) out[i] = __expf(x[i] * scale - top) / total;
}

void launch(const float* x, float* out, float scale, int rows, int columns, int warps) {
    softmax<<<rows, 32 * warps>>>(x, out, scale, columns);
}
"""
CPP = """
#include <torch/extension.h>

void launch(const float* x, float* out, float scale, int rows, int columns, int warps);

void run(at::Tensor x, at::Tensor out, float scale, int rows, int columns, int warps) {
    launch(x.data_ptr<float>(), out.data_ptr<float>(), scale, rows, columns, warps);
}
"""
extension = load_inline("softmax", CPP, CUDA, functions=["run"], no_implicit_headers=True)


class ModelNew(nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def forward(self, x):
        out = torch.empty_like(x)
        extension.run(x, out, self.scale, *x.shape, WARPS)
        return out
