"""The two-group statistics behind WFCCM and the t and Wilcoxon screens."""

import numpy as np

from .jit import Array, kernel

COLUMNS = ("controls", "cases", "difference", "standard_error", "pair_distance", "u", "ties")


@kernel
def two_group_statistics(features: Array, order: Array, group: Array) -> Array:
    """A row of COLUMNS for each row of `features`, from its observed values.

    `order` sorts each row, NaN last. `group` is 1 for a case, 0 for a control and -1 for a sample to
    leave out, so one sort serves every resample. `pair_distance` is the mean |a - b| within groups,
    `u` is Mann and Whitney's count for the cases, and `ties` is the sum of t^3 - t.
    """
    out = np.full((len(features), len(COLUMNS)), np.nan)
    for j in range(len(features)):
        n0 = n1 = sum0 = sum1 = squares = distance = u = ties = run0 = run1 = 0.0
        origin = previous = np.nan
        for i in order[j]:
            if group[i] < 0:
                continue
            value = features[j, i]
            if np.isnan(value):
                break
            if n0 + n1 == 0:
                origin = value
            if value != previous:
                run0, run1, previous = 0.0, 0.0, value
            ties += 3 * (run0 + run1) * (run0 + run1 + 1)
            x = value - origin
            count, total = (n1, sum1) if group[i] else (n0, sum0)
            gap = count * x - total  # the summed distance to the group's smaller values
            distance += gap
            if count:
                squares += gap * gap / (count * (count + 1))
            if group[i]:
                u += n0 - 0.5 * run0
                n1, sum1, run1 = n1 + 1, sum1 + x, run1 + 1
            else:
                u += 0.5 * run1
                n0, sum0, run0 = n0 + 1, sum0 + x, run0 + 1
        out[j, 0], out[j, 1], out[j, 5], out[j, 6] = n0, n1, u, ties
        if n0 and n1 and n0 + n1 > 2:
            out[j, 2] = sum1 / n1 - sum0 / n0
            out[j, 3] = (squares / (n0 + n1 - 2) * (1 / n0 + 1 / n1)) ** 0.5
            out[j, 4] = 2 * distance / (n0 * (n0 - 1) + n1 * (n1 - 1))
    return out
