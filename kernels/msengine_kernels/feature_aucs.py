"""The AUC of every feature with DeLong's variance, from a sort of the smaller class alone."""

import numpy as np

from .jit import Array, kernel

COLUMNS = ("auc", "variance", "mean_of_few", "mean_of_many")


@kernel
def _count_smaller(ordered: Array, values: Array, places: Array) -> None:
    """Binary searches side by side, so that none waits on a branch. `ordered` is padded to a power of two."""
    places[:] = 0
    step = len(ordered) // 2
    while step:
        probes = ordered[step - 1 :]
        for i in range(len(values)):
            # The sign bit, since LLVM turns a comparison back into a branch. Adding 0 makes -0 equal to 0.
            gap = np.float64(probes[places[i]] - values[i] + 0.0)
            places[i] += np.uint32(step) * np.uint32(gap.view(np.uint64) >> np.uint64(63))
        step //= 2


@kernel
def feature_aucs(features: Array, few: Array, many: Array) -> Array:
    """A row of COLUMNS for each row of `features`, from its observed values in the columns `few` and `many`.

    The AUC is the chance that one of the few exceeds one of the many, a tie counting a half.
    """
    out = np.full((len(features), len(COLUMNS)), np.nan)
    size = 2
    while size <= len(few):
        size *= 2
    ordered, counts = np.empty(size), np.empty((size, 2), np.int64)
    values, places = np.empty(len(many)), np.empty(len(many), np.uint32)
    for j in range(len(features)):
        row, m, n, total = features[j], 0, 0, 0.0
        ordered[:], counts[:] = np.inf, 0
        for i in few:
            if not np.isnan(row[i]):
                ordered[m] = row[i]
                m += 1
        ordered[:m].sort()
        for i in many:
            values[n] = row[i]
            n += not np.isnan(row[i])
        _count_smaller(ordered, values[:n], places)
        for i in range(n):
            counts[places[i], np.uint8(ordered[places[i]] == values[i])] += 1  # just below that place, or tied with it
            total += values[i]
        if m and n:
            out[j, 0], out[j, 1] = _delong(ordered[:m], counts, n)
            out[j, 2], out[j, 3] = ordered[:m].mean(), total / n
    return out


@kernel
def _delong(ordered: Array, counts: Array, n: int) -> tuple[float, float]:
    m = len(ordered)
    wins = few_squares = many_squares = passed = 0.0
    start = 0
    while start < m:
        end = start + 1
        while end < m and ordered[end] == ordered[start]:
            end += 1
        below, tied = counts[start, 0], counts[start, 1]
        beaten = passed + below + 0.5 * tied
        wins += (end - start) * beaten
        few_squares += (end - start) * beaten**2
        many_squares += below * (m - start) ** 2 + tied * (m - 0.5 * (start + end)) ** 2
        passed += below + tied
        start = end
    auc = wins / (m * n)
    if m < 2 or n < 2:
        return auc, np.nan
    variance = (few_squares / (m * n**2) - auc**2) / (m - 1) + (many_squares / (n * m**2) - auc**2) / (n - 1)
    return auc, max(variance, 0.0)
