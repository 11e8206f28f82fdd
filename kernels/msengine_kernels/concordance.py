"""Counting concordant pairs, in O(n log n) with a Fenwick tree."""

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
def count_earlier(order: Array, key: Array, rank: Array, counted: Array) -> Array:
    """For each row, two counts of the `counted` rows with a smaller key.

    The first is of those with a lower rank, ties counting half; the second is of all. `order` sorts
    the keys, and ranks run from 0 to n - 1 at most.
    """
    n = len(key)
    tree, out = np.zeros(n + 1, np.int64), np.empty((2, n))
    passed = entered = 0
    for i in order:
        while key[order[passed]] < key[i]:
            if counted[order[passed]]:
                entered += 1
                slot = rank[order[passed]] + 1
                while slot <= n:
                    tree[slot] += 1
                    slot += slot & -slot
            passed += 1
        out[0, i], out[1, i] = 0.5 * (_count_below(tree, rank[i]) + _count_below(tree, rank[i] + 1)), entered
    return out
