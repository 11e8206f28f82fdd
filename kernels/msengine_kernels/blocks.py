"""From a trace to one value a block, and back."""

import numpy as np

from .jit import Array, kernel


@kernel
def block_means(trace: Array, size: int) -> Array:
    """Means of whole blocks; a shorter last block is left out."""
    means = np.empty(len(trace) // size, np.float32)
    for block in range(len(means)):
        part = trace[block * size : (block + 1) * size]
        total = np.float32(0)
        for i in range(size):
            total += part[i]
        means[block] = total / np.float32(size)
    return means


@kernel
def join_blocks(values: Array, size: int, n: int) -> Array:
    """n points on the straight lines between the blocks' centres, level beyond the outer ones."""
    out = np.empty(n, np.float32)
    half = size // 2
    lead = np.float32(half - 0.5 * (size - 1))
    for i in range(min(half, n)):
        out[i] = values[0]
    for block in range(len(values) - 1):
        part = out[half + block * size : half + (block + 1) * size]
        slope = (values[block + 1] - values[block]) / np.float32(size)
        for i in range(len(part)):
            part[i] = values[block] + slope * (np.float32(i) + lead)
    for i in range(half + (len(values) - 1) * size, n):
        out[i] = values[-1]
    return out
