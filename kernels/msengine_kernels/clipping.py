"""Signs of a saturated, broken or coarsely quantised trace."""

import numpy as np

from .jit import Array, kernel, vector_kernel


@kernel
def count_at(intensity: Array, ceiling: float) -> tuple[int, int]:
    """How many neighbouring pairs of points both reach `ceiling`, and where the first one is."""
    count = 0
    level = np.float32(ceiling)
    following = intensity[1:]
    for i in range(len(following)):
        count += (intensity[i] >= level) & (following[i] >= level)
    first = 0
    while count and intensity[first] < level:
        first += 1
    return count, first


@kernel
def longest_straight_run(cells: Array) -> int:
    """Data that are zeroed or missing resample to a straight line, which no measurement is."""
    longest = run = 0
    middle, right = cells[1:], cells[2:]
    for i in range(len(right)):
        bend = abs(cells[i] + right[i] - np.float32(2) * middle[i])
        run = (run + 1) * (bend <= np.float32(3e-3) * abs(right[i] - cells[i]) + np.float32(1e-6) * abs(middle[i]))
        longest = max(longest, run)
    return longest


@vector_kernel
def granularity(intensity: Array) -> float:
    """The mean step out of a level stretch, if much of the trace is level; else 0.

    Sparse ion counts and thresholded exports have no noise to measure between such steps.
    """
    middle, right = intensity[1:], intensity[2:]
    level = steps = total = np.float32(0)
    for i in range(len(right)):
        flat = np.float32(np.int32(intensity[i] == middle[i]))
        level += flat
        steps += flat * np.float32(np.int32(middle[i] != right[i]))
        total += flat * abs(right[i] - middle[i])
    return float(total / steps) if steps and level > 0.15 * len(right) else 0.0
