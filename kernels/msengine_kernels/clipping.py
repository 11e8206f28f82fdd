"""Signs of a flat or saturated raw spectrum."""

import numpy as np

from .jit import Array, kernel


@kernel
def count_at(intensity: Array, ceiling: float) -> tuple[int, int]:
    """How many neighbouring pairs of points both sit at `ceiling`, and where the first one is."""
    count = 0
    level = np.float32(ceiling)
    following = intensity[1:]
    for i in range(len(following)):
        count += (intensity[i] >= level) & (following[i] >= level)
    first = 0
    while count and intensity[first] < level:
        first += 1
    return count, first
