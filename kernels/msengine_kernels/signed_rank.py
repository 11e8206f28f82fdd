"""Wilcoxon's signed-rank statistic."""

import numpy as np

from .jit import Array, kernel


@kernel
def signed_rank_sums(differences: Array, order: Array) -> Array:
    """For each row: the count of differences other than 0, the rank sum of the positive, and the sum of t^3 - t.

    `order` sorts each row by absolute size, NaN last.
    """
    out = np.zeros((len(differences), 3))
    for j in range(len(differences)):
        n = total = ties = run = positive = 0.0
        previous = np.nan
        for i in order[j]:
            value = differences[j, i]
            if np.isnan(value) or value == 0:
                continue
            if abs(value) != previous:
                run, positive, previous = 0.0, 0.0, abs(value)
            n += 1
            ties += 3 * run * (run + 1)
            total += 0.5 * positive  # one more in a tie raises its midrank by a half
            if value > 0:
                total += n - 0.5 * run
                positive += 1
            run += 1
        out[j, 0], out[j, 1], out[j, 2] = n, total, ties
    return out
