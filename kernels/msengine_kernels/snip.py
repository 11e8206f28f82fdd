"""The SNIP baseline (Ryan et al. 1988), with a decreasing window."""

import numpy as np

from .jit import Array, kernel, vector_kernel


@vector_kernel
def _clip(out: Array, middle: Array, left: Array, right: Array) -> None:
    for i in range(len(out)):
        mean = np.float32(0.5) * (left[i] + right[i])
        out[i] = mean if mean < middle[i] else middle[i]


@kernel
def snip(trace: Array, half_window: int) -> Array:
    n = len(trace)
    current, following = trace.copy(), trace.copy()
    # Each pass covers more than the last, so the two buffers always agree outside it.
    for k in range(min(half_window, (n - 1) // 2), 0, -1):
        _clip(following[k : n - k], current[k:], current, current[2 * k :])
        current, following = following, current
    return current
