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

__global__ void cross_entropy(const float* logits, const int64_t* targets, float* out, int columns) {
    logits += blockIdx.x * columns;
    float top = -INFINITY, total = 0;
    for (int i = threadIdx.x; i < columns; i += blockDim.x) top = fmaxf(top, logits[i]);
    top = block_max(top);
    for (int i = threadIdx.x; i < columns; i += blockDim.x) total += __expf(logits[i] - top);
    total = block_sum(total);
    if (threadIdx.x == 0) out[blockIdx.x] = top + logf(total) - logits[targets[blockIdx.x]];
}

void launch(const float* logits, const int64_t* targets, float* out, int rows, int columns, int warps) {
    cross_entropy<<<rows, 32 * warps>>>(logits, targets, out, columns);
}
"""
CPP = """
#include <torch/extension.h>

void launch(const float* logits, const int64_t* targets, float* out, int rows, int columns, int warps);

void run(at::Tensor logits, at::Tensor targets, at::Tensor out, int rows, int columns, int warps) {
    launch(logits.data_ptr<float>(), targets.data_ptr<int64_t>(), out.data_ptr<float>(), rows, columns, warps);
}
"""
extension = load_inline("cross_entropy", CPP, CUDA, functions=["run"], no_implicit_headers=True)


class ModelNew(nn.Module):
    def forward(self, logits, targets):
        out = torch.empty(len(logits), device=logits.device)
        extension.run(logits, targets, out, *logits.shape, WARPS)
        return out
