"""Disjoint circles in the unit square, scored by the sum of their radii."""

import math
from typing import Any

import numpy as np

from discover.evaluate.answers import real_array
from discover.evaluate.result import Invalid

TOLERANCE = 1e-6  # a violation within this is repaired by shrinking, so it buys no score


def score(answer: Any, n: int) -> dict[str, float]:
    total = math.fsum(_packing(answer, n)[1])
    return {"combined_score": total, "sum_radii": total}


def draw(answer: Any, axes: Any, n: int) -> None:
    from matplotlib.patches import Circle

    centres, radii = _packing(answer, n)
    for centre, radius in zip(centres, radii, strict=True):
        axes.add_patch(Circle(centre, radius, facecolor="#cfe2f3", edgecolor="#1f5f9b"))
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", title=f"{n} circles, sum of radii {math.fsum(radii):.6f}")


def _packing(answer: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Centres and radii that fit. The sum that the program reports is ignored."""
    if not isinstance(answer, list) or len(answer) not in (2, 3):
        raise Invalid("run_packing() must return (centres, radii, sum of radii).")
    centres, radii = real_array(answer[0], (n, 2), "centres"), real_array(answer[1], (n,), "radii")
    if radii.min() < 0:
        raise Invalid(f"Circle {radii.argmin()} has the negative radius {radii.min():.3g}.")
    if (outside := radii - _walls(centres)).max() > TOLERANCE:
        raise Invalid(f"Circle {outside.argmax()} sticks out of the square by {outside.max():.3g}.")
    centres = centres.clip(0, 1)
    gaps = np.linalg.norm(centres[:, None] - centres, axis=-1)
    np.fill_diagonal(gaps, np.inf)
    reach = radii[:, None] + radii
    if (overlap := reach - gaps).max() > TOLERANCE:
        i, j = np.unravel_index(overlap.argmax(), overlap.shape)
        raise Invalid(f"Circles {i} and {j} overlap by {overlap.max():.3g}.")
    shrink = np.divide(gaps, reach, out=np.ones_like(gaps), where=overlap > 0).min(axis=1)
    return centres, np.minimum(radii * shrink, _walls(centres))


def _walls(centres: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(centres, 1 - centres).min(axis=1))
