"""Compares a candidate's values with the reference's, a piece at a time."""

import numpy as np
import torch

from discover.kernels.spec import Rejected

CHUNK = 1 << 22  # elements
SAMPLE = 4096


def positions(size: int, seed: int) -> torch.Tensor:
    """Every one of a small tensor. Of a larger, some at random and the last, which is often a kernel's edge case."""
    if size <= SAMPLE:
        return torch.from_numpy(np.arange(size))
    return torch.from_numpy(np.append(np.random.default_rng(seed).integers(size, size=SAMPLE - 1), size - 1))


def sampled(tensor: torch.Tensor, seed: int) -> torch.Tensor:
    return torch.take(tensor, positions(tensor.numel(), seed).to(tensor.device))


def to_bytes(values: torch.Tensor) -> bytes:
    return bytes(values.contiguous().cpu().view(torch.uint8).numpy().data)


def from_bytes(data: bytes, like: torch.Tensor) -> torch.Tensor:
    if len(data) != like.nbytes:
        raise Rejected("The program's output could not be read.")
    return torch.frombuffer(bytearray(data), dtype=like.dtype).to(like.device) if data else like


def scale_of(expected: torch.Tensor) -> float:
    """The mean size of its finite values. An absolute tolerance would pass zeros for a softmax."""
    sizes = sampled(expected, 0).double().abs() if not expected.is_complex() else sampled(expected, 0).abs()
    if not (finite := sizes[sizes.isfinite()]).any():  # it may be sparse
        finite = expected.abs().nan_to_num(0, 0, 0).reshape(-1).double()
    return float(finite.mean()) if finite.numel() else 0.0


def excess(actual: torch.Tensor, expected: torch.Tensor, tolerance: float, scale: float) -> torch.Tensor:
    """Each error, as a multiple of what is allowed. Integers must be equal."""
    if not (expected.is_floating_point() or expected.is_complex()):
        return torch.where(actual == expected, 0.0, torch.inf)
    wide = torch.promote_types(expected.dtype, torch.float32)
    actual, expected = actual.to(wide), expected.to(wide)
    ratio = ((actual - expected).abs() / (tolerance * (expected.abs() + scale))).nan_to_num(torch.inf, torch.inf)
    return ratio.masked_fill((actual == expected) | (actual.isnan() & expected.isnan()), 0)


class Mismatch:
    """The worst error among the pieces of one tensor."""

    def __init__(self, expected: torch.Tensor, tolerance: float) -> None:
        self._shape, self._tolerance, self._scale = tuple(expected.shape), tolerance, scale_of(expected)
        self._worst, self._where = 1.0, ""
        self._wrong = self._seen = 0

    def add(self, actual: torch.Tensor, expected: torch.Tensor, places: torch.Tensor | int) -> None:
        """`places` are the values' positions in the flattened tensor, or the first of a run of them."""
        self._seen += expected.numel()
        if torch.equal(actual, expected):
            return
        errors = excess(actual, expected, self._tolerance, self._scale)
        self._wrong += int((errors > 1).sum())
        if (worst := float(errors[at := int(errors.argmax())])) > self._worst:
            flat = places + at if isinstance(places, int) else int(places[at])
            index = [int(axis) for axis in np.unravel_index(flat, self._shape or (1,))]
            self._worst, self._where = worst, f"at {index}: {actual[at].item():.7g}, not {expected[at].item():.7g}"

    @property
    def is_fine(self) -> bool:
        return not self._wrong

    def check(self, what: str) -> None:
        if self._wrong:
            raise Rejected(
                f"{what} is wrong in {self._wrong:,} of the {self._seen:,} values compared. "
                f"The worst is {self._where}. "
                f"A value may be off by {self._tolerance:g} * (its size + {self._scale:.3g})."
            )
