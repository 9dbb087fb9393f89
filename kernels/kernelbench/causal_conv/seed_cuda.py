import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

THREADS = 256

# Without PyTorch's headers, nvcc takes a second and not a minute.
CUDA = """
#include <cmath>
#include <cstdint>

__global__ void causal_conv(const float* x, const float* weight, float* out, int channels, int length, int taps) {
    x += blockIdx.x * length, out += blockIdx.x * length, weight += blockIdx.x % channels * taps;
    for (int step = threadIdx.x; step < length; step += blockDim.x) {
        float y = 0;
        for (int back = 0; back < taps && back <= step; back++) y += x[step - back] * weight[taps - 1 - back];
        out[step] = y / (1 + __expf(-y));
    }
}

void launch(
        const float* x, const float* weight, float* out, int batch, int channels, int length, int taps, int threads) {
    causal_conv<<<batch * channels, threads>>>(x, weight, out, channels, length, taps);
}
"""
CPP = """
#include <torch/extension.h>

void launch(
        const float* x, const float* weight, float* out, int batch, int channels, int length, int taps, int threads);

void run(at::Tensor x, at::Tensor weight, at::Tensor out, int batch, int channels, int length, int taps, int threads) {
    launch(
        x.data_ptr<float>(), weight.data_ptr<float>(), out.data_ptr<float>(), batch, channels, length, taps, threads);
}
"""
extension = load_inline("causal_conv", CPP, CUDA, functions=["run"], no_implicit_headers=True)


class ModelNew(nn.Module):
    def __init__(self, channels, taps):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(channels, 1, taps))

    def forward(self, x):
        out = torch.empty_like(x)
        extension.run(x, self.weight, out, *x.shape, self.weight.shape[2], THREADS)
        return out
