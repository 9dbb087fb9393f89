"""Turn an RGB image into its luminance. The second tensor is a buffer for the result."""

import torch

TOLERANCE = 1e-4
TESTS = [{"size": size} for size in (256, 512, 1024, 2048)]
TIMED = [{"size": size} for size in (1024, 2048, 4096, 8192)]
ON_CPU = {"TESTS": [{"size": 127}, {"size": 256}], "TIMED": [{"size": 1024}]}


def generate_input(size):
    return torch.rand(size, size, 3), torch.zeros(size, size)


def ref_kernel(data):
    image, out = data
    red, green, blue = image.unbind(dim=2)
    return out.copy_(0.2989 * red + 0.5870 * green + 0.1140 * blue)
