# EVOLVE-BLOCK-START
import numpy as np  # noqa: F401


def func(x, params):
    """A linear law."""
    y = params[0]
    for column, weight in zip(x.T, params[1:], strict=False):
        y = y + weight * column
    return y


# EVOLVE-BLOCK-END


def run_search():
    return func
