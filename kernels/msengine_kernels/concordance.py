"""Harrell's concordance, in O(n log n) with a Fenwick tree."""

import numpy as np

from .jit import Array, kernel


@kernel
def _count_below(tree: Array, rank: int) -> int:
    count = 0
    while rank > 0:
        count += tree[rank]
        rank &= rank - 1
    return count


@kernel
def concordant_pairs(rank: Array, time: Array, event: Array) -> tuple[float, int]:
    """Concordant pairs (ties in score count half) and comparable pairs.

    Rows are ordered by falling time, the censored first within a time. `rank` is the score's dense
    rank from 0; a higher score should mean an earlier event.
    """
    n = len(rank)
    tree = np.zeros(n + 1, np.int64)
    concordant, comparable, entered = 0.0, 0, 0
    for i in range(n):
        if not event[i]:
            continue
        while time[entered] > time[i] or not event[entered]:
            slot = rank[entered] + 1
            while slot <= n:
                tree[slot] += 1
                slot += slot & -slot
            entered += 1
        concordant += 0.5 * (_count_below(tree, rank[i]) + _count_below(tree, rank[i] + 1))
        comparable += entered
    return concordant, comparable
