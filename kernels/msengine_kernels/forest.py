"""Random-forest regression for a few rows. A tree is grown only along the branches that those rows take."""

import numpy as np

from .jit import Array, kernel

_LEAF = 5


@kernel
def _best_cut(x: Array, order: Array, y: Array, weight: Array, count: float, total: float) -> tuple[float, float]:
    best, cut, left, left_total, previous = 0.0, np.nan, 0.0, 0.0, np.nan
    for i in order:
        if weight[i]:
            if left and x[i] > previous:
                gain = (left_total - total * left / count) ** 2 / (left * (count - left))
                if gain > best:
                    best, cut = gain, 0.5 * (previous + x[i])
            left, left_total, previous = left + weight[i], left_total + weight[i] * y[i], x[i]
    return best, cut


@kernel
def forest_predictions(variables: Array, orders: Array, target: int, wanted: Array, trees: int, seed: int) -> Array:
    """Predict the variable `target` in the `wanted` rows from the other variables, learning on the other rows.

    `variables` has a row a variable, which its row of `orders` sorts. Each cut tries the square root of their number.
    """
    np.random.seed(seed)  # noqa: NPY002 (Numba keeps this state for each thread)
    (k, n), y = variables.shape, variables[target]
    known, asked = np.flatnonzero(~wanted), np.flatnonzero(wanted)
    others = np.flatnonzero(np.arange(k) != target)
    drawn, weight, node, out = np.empty(n), np.empty(n), np.empty(n, np.int64), np.zeros(n)
    for _ in range(trees):
        for i in range(n):
            drawn[i], node[i] = 0.0, 0
        for _ in range(len(known)):
            drawn[known[np.random.randint(len(known))]] += 1  # noqa: NPY002
        nodes = 0
        for row in asked:
            while node[row] >= 0:
                here, count, total = node[row], 0.0, 0.0
                for i in range(n):
                    weight[i] = drawn[i] * (node[i] == here)
                    count, total = count + weight[i], total + weight[i] * y[i]
                best, chosen, at = 0.0, -1, 0.0
                for tried in range(int((k - 1) ** 0.5) if count > _LEAF else 0):
                    swap = np.random.randint(tried, k - 1)  # noqa: NPY002
                    others[tried], others[swap] = others[swap], others[tried]
                    gain, cut = _best_cut(variables[others[tried]], orders[others[tried]], y, weight, count, total)
                    if gain > best:
                        best, chosen, at = gain, others[tried], cut
                nodes += 1
                for i in range(n):
                    if node[i] == here and chosen < 0:
                        node[i], out[i] = -1, out[i] + total / count / trees
                    elif node[i] == here and variables[chosen, i] >= at:
                        node[i] = nodes
    return out[asked]
