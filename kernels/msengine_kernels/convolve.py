"""Symmetric filters: Gaussian and Savitzky-Golay smoothing, and the band-pass that finds peaks."""

import numpy as np

from .jit import Array, kernel, vector_kernel


@vector_kernel
def _add_pair(out: Array, left: Array, right: Array, weight: np.float32) -> None:
    for i in range(len(out)):
        out[i] += weight * (left[i] + right[i])


@kernel
def convolve(trace: Array, taps: Array) -> Array:
    """Filter with an odd number of symmetric taps, fewer than the trace has points.

    The trace is continued by point reflection, so that a slope at either end makes no false peak.
    """
    n, half = len(trace), len(taps) // 2
    padded = np.empty(n + 2 * half, np.float32)
    inner = padded[half:]
    out = np.empty(n, np.float32)
    for i in range(n):
        inner[i] = trace[i]
        out[i] = taps[half] * trace[i]
    for k in range(1, half + 1):
        padded[half - k] = 2 * trace[0] - trace[k]
        inner[n - 1 + k] = 2 * trace[n - 1] - trace[n - 1 - k]
    for k in range(half):
        _add_pair(out, padded[k:], padded[2 * half - k :], taps[k])
    return out
