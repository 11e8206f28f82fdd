"""Area-preserving resampling of a trace."""

import numpy as np

from .jit import Array, kernel


@kernel
def running_area(mz: Array, intensity: Array) -> Array:
    """Twice the trapezoid area up to each point."""
    area = np.empty(len(mz))
    total = 0.0
    area[0] = 0.0
    mz_next, intensity_next, area_next = mz[1:], intensity[1:], area[1:]
    for i in range(len(mz_next)):
        total += (mz_next[i] - mz[i]) * (np.float64(intensity_next[i]) + np.float64(intensity[i]))
        area_next[i] = total
    return area


@kernel
def resample(mz: Array, intensity: Array, area: Array, edges: Array) -> Array:
    """The mean of the linearly joined trace between each pair of rising `edges`.

    Every raw point counts, so noise averages out. Beyond its ends the trace is held level.
    """
    cells = np.empty(len(edges) - 1, np.float32)
    one, last = np.uint64(1), np.uint64(len(mz) - 1)
    i = np.uint64(0)
    before = 0.0
    for j in range(len(edges)):
        edge = edges[j]
        while i < last and mz[i + one] <= edge:
            i += one
        step = edge - mz[i]
        level = np.float64(intensity[i])
        slope = 0.0
        if i < last and step > 0:
            slope = (intensity[i + one] - level) / (mz[i + one] - mz[i])
        here = area[i] + step * (2 * level + slope * step)
        if j > 0:
            cells[j - 1] = 0.5 * (here - before) / (edge - edges[j - 1])
        before = here
    return cells
