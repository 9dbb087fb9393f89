import triton
import triton.language as tl

BLOCK = 1024
WARPS = 4


@triton.jit
def grayscale(image, out, pixels, BLOCK: tl.constexpr):
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    red, inside = image + 3 * pixel, pixel < pixels
    gray = 0.2989 * tl.load(red, inside) + 0.5870 * tl.load(red + 1, inside) + 0.1140 * tl.load(red + 2, inside)
    tl.store(out + pixel, gray, inside)


def custom_kernel(data):
    image, out = data
    grayscale[(triton.cdiv(out.numel(), BLOCK),)](image, out, out.numel(), BLOCK, num_warps=WARPS)
    return out
