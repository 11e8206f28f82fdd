"""Univariate Cox regression, for many features."""

import numpy as np

from .exponential import linear_exp
from .jit import Array, kernel, vector_kernel
from .standardise import standardise
from .status import CONSTANT, NOT_CONVERGED, OK, SEPARATING, TOO_FEW

_U = np.uint64


@vector_kernel
def _sums(x: Array, risks: Array, start: np.uint64, stop: np.uint64) -> tuple[float, float, float]:
    s0 = s1 = s2 = 0.0
    for i in range(start, stop):
        s0, s1, s2 = s0 + risks[i], s1 + risks[i] * x[i], s2 + risks[i] * x[i] * x[i]
    return s0, s1, s2


@kernel
def _derivatives(x: Array, risks: Array, cuts: Array, efron: bool) -> tuple[float, float]:
    """Score and information. From late to early, `cuts` alternately opens and closes the deaths at one time."""
    score = information = s0 = s1 = s2 = 0.0
    for g in range(1, len(cuts) - 2, 2):
        more0, more1, more2 = _sums(x, risks, cuts[g - 1], cuts[g])
        d0, d1, d2 = _sums(x, risks, cuts[g], cuts[g + 1])
        s0, s1, s2 = s0 + more0 + d0, s1 + more1 + d1, s2 + more2 + d2
        for i in range(cuts[g], cuts[g + 1]):
            share = (i - cuts[g]) / (cuts[g + 1] - cuts[g]) if efron and i > cuts[g] else 0.0
            inverse = 1 / (s0 - share * d0)
            mean = (s1 - share * d1) * inverse
            score += x[i] - mean
            information += (s2 - share * d2) * inverse - mean * mean
    return score, information


@kernel
def _likelihood_shape(x: Array, cuts: Array) -> int:
    """The estimate is infinite exactly when every death has its risk set's highest (or lowest) value."""
    highest, lowest = -np.inf, np.inf
    always_top = always_bottom = True
    for g in range(1, len(cuts) - 2, 2):
        for i in range(cuts[g - 1], cuts[g + 1]):
            highest, lowest = max(highest, x[i]), min(lowest, x[i])
        for i in range(cuts[g], cuts[g + 1]):
            always_top &= x[i] >= highest
            always_bottom &= x[i] <= lowest
        if not (always_top or always_bottom):
            return OK
    return CONSTANT if always_top and always_bottom else SEPARATING


@kernel
def _cuts(rows: Array, time: Array, event: Array) -> Array:
    """0, the start and the end of each time's deaths among `rows`, and their number."""
    cuts, count = np.zeros(2 * len(rows) + 2, np.uint64), 1
    for i in range(len(rows)):
        if event[rows[i]]:
            if not (i and event[rows[i - 1]] and time[rows[i - 1]] == time[rows[i]]):
                cuts[count], count = i, count + 2
            cuts[count - 1] = i + 1
    cuts[count] = len(rows)
    return cuts[: count + 1]


@kernel
def cox_screen(features: Array, rows: Array, time: Array, event: Array, efron: bool, ridge: float) -> Array:
    """Fit each row of `features` on its observed values among `rows`, which run from late to early, and
    at one time have the deaths last.

    `ridge` is the precision of a normal prior on the coefficient per SD; 0 is maximum likelihood.
    Returns a row of (beta, se, n, status) a feature.
    """
    out = np.full((len(features), 4), np.nan)
    values, risks, of_rows = np.empty(len(rows)), np.empty(len(rows)), _cuts(rows, time, event)
    cuts = np.zeros(len(of_rows), np.uint64)
    for j in range(len(features)):
        n, feature, any_death = _U(0), features[j], False
        for g in range(1, len(cuts)):
            for i in range(of_rows[g - 1], of_rows[g]):
                values[n] = feature[_U(rows[i])]
                n += _U(not np.isnan(values[n]))
            cuts[g] = n
            any_death |= g % 2 == 0 and n > cuts[g - 1]
        x = values[:n]
        status = _likelihood_shape(x, cuts) if n >= _U(3) and any_death else TOO_FEW
        if status == OK or (status == SEPARATING and ridge > 0):
            sd = standardise(x)
            beta, low, high = 0.0, -np.inf, np.inf
            status = NOT_CONVERGED
            for _ in range(60):
                linear_exp(x, 0.0, beta, risks)
                score, information = _derivatives(x, risks, cuts, efron)
                score, information = score - ridge * beta, information + ridge
                step = score / information
                if information > 0 and abs(step) < 1e-8:
                    out[j, 0], out[j, 1], status = (beta + step) / sd, information**-0.5 / sd, OK
                    break
                # The score falls with beta, so its sign brackets the root; overflow means too far.
                if score > 0 if information > 0 else beta < 0:
                    low = beta
                else:
                    high = beta
                beta += max(-1 - abs(beta), min(step, 1 + abs(beta)))
                if not low < beta < high:
                    beta = 0.5 * (low + high)
        out[j, 2], out[j, 3] = n, status
    return out
