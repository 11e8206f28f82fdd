"""The AUC of every feature with DeLong's variance, from a sort of the smaller class alone."""

import numpy as np

from .jit import Array, bare_kernel, kernel

COLUMNS = ("auc", "variance", "mean_of_few", "mean_of_many")


@bare_kernel
def _count_smaller(ordered: Array, value: float) -> int:
    """`ordered` is padded with infinity to a power of two, so the search has no branch to mispredict."""
    place, step = np.uint64(0), np.uint64(len(ordered) >> 1)
    while step:
        place += step * np.uint64(ordered[place + step - np.uint64(1)] < value)
        step >>= np.uint64(1)
    return np.int64(place)  # type: ignore[return-value]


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
    for j in range(len(features)):
        row, m, n, total = features[j], 0, 0, 0.0
        ordered[:], counts[:] = np.inf, 0
        for i in few:
            if not np.isnan(row[i]):
                ordered[m] = row[i]
                m += 1
        ordered[:m].sort()
        for i in many:
            value = row[i]
            if not np.isnan(value):
                place = _count_smaller(ordered, value)
                counts[place, np.int64(ordered[place] == value)] += 1  # just below that place, or tied with it
                total += value
                n += 1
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
