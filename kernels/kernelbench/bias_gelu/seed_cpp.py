import torch
from torch import nn
from torch.utils.cpp_extension import load_inline

# A registered operator needs few of PyTorch's headers, so it builds in seconds.
CPP = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>
#include <cmath>

void run(at::Tensor x, at::Tensor bias, at::Tensor out) {
    const float *from = x.data_ptr<float>(), *added = bias.data_ptr<float>();
    float* to = out.data_ptr<float>();
    int64_t rows = x.size(0), columns = x.size(1);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++) {
            float y = from[row * columns + column] + added[column];
            to[row * columns + column] = y / (1 + std::exp(-1.5957691216f * (y + 0.044715f * y * y * y)));
        }
}

TORCH_LIBRARY(bias_gelu, library) { library.def("run", run); }
"""
load_inline("bias_gelu", CPP, extra_cflags=["-O3"], is_python_module=False, no_implicit_headers=True)


class ModelNew(nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.bias = nn.Parameter(torch.randn(columns))

    def forward(self, x):
        out = torch.empty_like(x)
        torch.ops.bias_gelu.run(x, self.bias, out)
        return out
