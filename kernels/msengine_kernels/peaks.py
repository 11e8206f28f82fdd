"""Peak picking by signal-to-noise ratio."""

import numpy as np

from .jit import Array, kernel


@kernel
def pick_peaks(trace: Array, noise: Array, min_snr: float, half_window: int) -> Array:
    """Points that top their window and reach `min_snr`.

    Returns three rows: position (refined by a parabola), height and S/N.
    """
    n = len(trace)
    found = np.empty((3, n // (half_window + 1) + 1))
    count = 0
    for i in range(half_window, n - half_window):
        top = trace[i]
        if not (top >= min_snr * noise[i] and top > trace[i - 1]):
            continue
        k = 1
        while k <= half_window and top > trace[i - k] and top >= trace[i + k]:
            k += 1
        if k > half_window:
            left, right = np.float64(trace[i - 1]), np.float64(trace[i + 1])
            found[0, count] = i + 0.5 * (left - right) / (left - 2.0 * top + right)
            found[1, count] = top
            found[2, count] = top / noise[i]
            count += 1
    return found[:, :count].copy()
