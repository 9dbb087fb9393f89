import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

SIDE = 16

# Without PyTorch's headers, nvcc takes a second and not a minute.
CUDA = """
#include <cmath>
#include <cstdint>

constexpr int K = 16, EACH = 4, WIDEST = 128;

// A block of side x side threads makes a square tile, and each thread EACH x EACH values of it.
__global__ void __launch_bounds__(1024) linear_relu(
        const float* x, const float* weight, const float* bias, float* out, int rows, int inner, int columns) {
    __shared__ float a[K][WIDEST + 1], b[K][WIDEST];
    int side = blockDim.x, tile = side * EACH, top = blockIdx.y * tile, left = blockIdx.x * tile;
    float y[EACH][EACH] = {};
    for (int start = 0; start < inner; start += K) {
        for (int i = threadIdx.y * side + threadIdx.x; i < K * tile; i += side * side) {
            int row = top + i / K, k = start + i % K, j = start + i / tile, column = left + i % tile;
            a[i % K][i / K] = row < rows && k < inner ? x[row * inner + k] : 0;
            b[i / tile][i % tile] = j < inner && column < columns ? weight[j * columns + column] : 0;
        }
        __syncthreads();
        for (int k = 0; k < K; k++)
            for (int r = 0; r < EACH; r++)
                for (int c = 0; c < EACH; c++) y[r][c] += a[k][threadIdx.y + r * side] * b[k][threadIdx.x + c * side];
        __syncthreads();
    }
    for (int r = 0; r < EACH; r++)
        for (int c = 0; c < EACH; c++) {
            int row = top + threadIdx.y + r * side, column = left + threadIdx.x + c * side;
            if (row < rows && column < columns) out[row * columns + column] = fmaxf(y[r][c] + bias[column], 0);
        }
}

void launch(
        const float* x, const float* weight, const float* bias, float* out, int rows, int inner, int columns, int side) {
    int tile = side * EACH;
    dim3 grid((columns + tile - 1) / tile, (rows + tile - 1) / tile), block(side, side);
    linear_relu<<<grid, block>>>(x, weight, bias, out, rows, inner, columns);
}
"""
CPP = """
#include <torch/extension.h>

void launch(
        const float* x, const float* weight, const float* bias, float* out, int rows, int inner, int columns, int side);

void run(at::Tensor x, at::Tensor weight, at::Tensor bias, at::Tensor out, int rows, int inner, int columns, int side) {
    launch(
        x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(), out.data_ptr<float>(), rows, inner, columns, side);
}
"""
extension = load_inline("linear_relu", CPP, CUDA, functions=["run"], no_implicit_headers=True)


class ModelNew(nn.Module):
    def __init__(self, inner, columns):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inner, columns) / inner**0.5)
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        out = x.new_empty(len(x), len(self.bias))
        extension.run(x, self.weight, self.bias, out, len(x), *self.weight.shape, SIDE)
        return out
