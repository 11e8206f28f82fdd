"""False discovery rates."""

import numpy as np

from msengine_kernels.jit import Array


def benjamini_hochberg(p: Array) -> Array:
    """q-values. A missing p-value stays missing, and does not count as a test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return q
