"""False discovery rates, and the number of independent tests."""

import numpy as np

from msengine_kernels.jit import Array


def benjamini_hochberg(p: Array) -> Array:
    """q-values. A missing p-value stays missing, and does not count as a test."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return q


def effective_tests(features: Array) -> int:
    """Gao's number of independent tests: the fewest eigenvalues of the correlations that make up 99.5%.

    `features` has a row a feature. With no more people than features the rule is too lenient, and each counts.
    """
    count, people = features.shape
    if people <= count or count < 2:
        return count
    standard = np.empty(features.shape, np.float32)
    for row, values in zip(standard, features, strict=True):
        seen = ~np.isnan(values)
        centred = np.where(seen, values - values[seen].sum() / max(seen.sum(), 1), 0)
        row[:] = centred / (np.sqrt(centred @ centred) or 1)
    shares = np.cumsum(np.linalg.eigvalsh((standard @ standard.T).astype(np.float64))[::-1])
    return int(np.searchsorted(shares, 0.995 * shares[-1], "right")) + 1
