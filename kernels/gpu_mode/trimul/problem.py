"""AlphaFold's outgoing triangle multiplication. Any precision will do that keeps within the tolerance."""

import torch
from torch.nn.functional import layer_norm, linear

TOLERANCE, FREE_PRECISION, HIDDEN = 2e-2, True, 128
_TIMED = [(256, 2, 128), (768, 1, 128), (256, 2, 384), (512, 1, 128), (1024, 1, 128), (768, 1, 384), (1024, 1, 384)]
TIMED = [{"n": n, "batch": batch, "dim": dim} for n, batch, dim in _TIMED]
TESTS = [
    {"n": n, "batch": batch, "dim": dim, "cauchy": cauchy, "masked": masked}
    for n, batch, dim in [(32, 1, 128), (64, 2, 256), (128, 1, 768), (256, 1, 384)]
    for cauchy, masked in [(False, False), (False, True), (True, True)]
]
ON_CPU = {"TESTS": TESTS[:3], "TIMED": [{"n": 64, "batch": 1, "dim": 128}]}


def generate_input(n, batch, dim, cauchy=False, masked=True):
    x = torch.empty(batch, n, n, dim).cauchy_(sigma=2) if cauchy else torch.randn(batch, n, n, dim)
    mask = (torch.rand(batch, n, n) < (0.5 if masked else 1)).float()
    maps = ("left_proj", "right_proj", "left_gate", "right_gate", "out_gate")
    weights = {f"{name}.weight": torch.randn(HIDDEN, dim) / dim**0.5 for name in maps}
    weights["to_out.weight"] = torch.randn(dim, HIDDEN) / HIDDEN**0.5
    for name, size in (("norm", dim), ("to_out_norm", HIDDEN)):
        weights |= {f"{name}.weight": torch.randn(size), f"{name}.bias": torch.randn(size)}
    return x, mask, weights, {"dim": dim, "hidden_dim": HIDDEN}


def ref_kernel(data):
    x, mask, w, _ = data
    z = layer_norm(x, x.shape[-1:], w["norm.weight"], w["norm.bias"])
    left, right = (
        linear(z, w[f"{side}_proj.weight"]) * mask[..., None] * linear(z, w[f"{side}_gate.weight"]).sigmoid()
        for side in ("left", "right")
    )
    t = torch.einsum("bikc,bjkc->bijc", left, right)
    t = layer_norm(t, t.shape[-1:], w["to_out_norm.weight"], w["to_out_norm.bias"])
    return linear(t * linear(z, w["out_gate.weight"]).sigmoid(), w["to_out.weight"])
