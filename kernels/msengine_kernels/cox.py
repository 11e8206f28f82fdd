"""Univariate Cox regression, for many features."""

import numpy as np

from .exponential import linear_exp
from .jit import Array, kernel
from .standardise import standardise
from .status import CONSTANT, NOT_CONVERGED, OK, SEPARATING, TOO_FEW


@kernel
def _derivatives(x: Array, risks: Array, last: Array, event: Array, efron: bool) -> tuple[float, float]:
    """Score and information. Rows run from late to early; `last` closes each group of tied times."""
    score = information = 0.0
    s0 = s1 = s2 = d0 = d1 = d2 = 0.0
    deaths = 0
    for i in range(len(x)):
        risk = risks[i]
        s0, s1, s2 = s0 + risk, s1 + risk * x[i], s2 + risk * x[i] * x[i]
        if event[i]:
            deaths += 1
            score += x[i]
            d0, d1, d2 = d0 + risk, d1 + risk * x[i], d2 + risk * x[i] * x[i]
        if last[i] and deaths:
            for k in range(deaths):
                share = k / deaths if efron else 0.0
                inverse = 1 / (s0 - share * d0)
                mean = (s1 - share * d1) * inverse
                score -= mean
                information += (s2 - share * d2) * inverse - mean * mean
            deaths, d0, d1, d2 = 0, 0.0, 0.0, 0.0
    return score, information


@kernel
def _likelihood_shape(x: Array, last: Array, event: Array) -> int:
    """The estimate is infinite exactly when every death has its risk set's highest (or lowest) value."""
    highest, lowest = -np.inf, np.inf
    death_high, death_low = -np.inf, np.inf
    always_top = always_bottom = True
    for i in range(len(x)):
        highest, lowest = max(highest, x[i]), min(lowest, x[i])
        if event[i]:
            death_high, death_low = max(death_high, x[i]), min(death_low, x[i])
        if last[i]:
            always_top &= death_low >= highest
            always_bottom &= death_high <= lowest
            if not (always_top or always_bottom):
                return OK
            death_high, death_low = -np.inf, np.inf
    return CONSTANT if always_top and always_bottom else SEPARATING


@kernel
def cox_screen(features: Array, rows: Array, time: Array, event: Array, efron: bool, ridge: float) -> Array:
    """Fit each row of `features` on its observed values among `rows`, given in order of falling time.

    `ridge` is the precision of a normal prior on the coefficient per SD; 0 is maximum likelihood.
    Returns a row of (beta, se, n, status) a feature.
    """
    out = np.full((len(features), 4), np.nan)
    values, died = np.empty(len(rows)), np.empty(len(rows), np.bool_)
    closes, risks = np.empty(len(rows), np.bool_), np.empty(len(rows))
    for j in range(len(features)):
        n, deaths, previous = 0, 0, np.nan
        for row in rows:
            if not np.isnan(features[j, row]):
                if n:
                    closes[n - 1] = time[row] != previous
                values[n], died[n], closes[n], previous = features[j, row], event[row], True, time[row]
                deaths += event[row]
                n += 1
        x, last, dead = values[:n], closes[:n], died[:n]
        status = TOO_FEW if n < 3 or deaths == 0 else _likelihood_shape(x, last, dead)
        if status == OK or (status == SEPARATING and ridge > 0):
            sd = standardise(x)
            beta, low, high = 0.0, -np.inf, np.inf
            status = NOT_CONVERGED
            for _ in range(60):
                linear_exp(x, 0.0, beta, risks)
                score, information = _derivatives(x, risks, last, dead, efron)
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
