# EVOLVE-BLOCK-START
import numpy as np


def transform_grid_attempt_1(grid):
    return grid


def transform_grid_attempt_2(grid):
    return np.rot90(grid, 2)


# EVOLVE-BLOCK-END
