# EVOLVE-BLOCK-START
import numpy as np


def search(f, bounds, budget):
    """Samples the square, and then steps at random from the best point so far."""
    rng = np.random.default_rng()
    best, lowest = None, np.inf
    for call in range(budget):
        exploring = best is None or call < 0.1 * budget
        point = rng.uniform(*bounds, 2) if exploring else best + rng.normal(0, 0.5, 2)
        if (value := f(*point)) < lowest:
            best, lowest = point, value
    return best


# EVOLVE-BLOCK-END


def run_search(f, bounds, budget):
    x, y = search(f, bounds, budget)
    return x, y
