"""One Cox or logistic model a feature, each with the same covariates."""

import numpy as np

from .jit import Array, kernel
from .newton import maximise
from .standardise import standardise
from .status import COLLINEAR, CONSTANT, OK, SEPARATING, TOO_FEW


@kernel
def adjusted_screen(features: Array, rows: Array, covariates: Array, event: Array, time: Array, start: Array) -> Array:
    """A row of (beta, se, n, status) for each row of `features`, from its observed values among `rows`.

    The other arrays have a column for each of `rows`. `start` is the covariates' own fit.
    """
    k = len(covariates)
    out = np.full((len(features), 4), np.nan)
    seen = np.empty(len(rows), np.int64)
    for j in range(len(features)):
        n = events = 0
        for i in range(len(rows)):
            if not np.isnan(features[j, rows[i]]):
                seen[n], n, events = i, n + 1, events + event[i]
        design, died, times = np.empty((k + 1, n)), np.empty(n, np.bool_), np.empty(n if len(time) else 0)
        varies = False
        for i in range(n):
            design[k, i], died[i] = features[j, rows[seen[i]]], event[seen[i]]
            varies |= design[k, i] != design[k, 0]
            if len(time):
                times[i] = time[seen[i]]
            for c in range(k):
                design[c, i] = covariates[c, seen[i]]
        status = TOO_FEW if n < k + 3 or events == 0 or (events == n and not len(time)) else OK if varies else CONSTANT
        if status == OK:
            sd, beta = standardise(design[k]), np.zeros(k + 1)
            for c in range(k):
                beta[c] = start[c]
            _, covariance, finite = maximise(design, died, times, np.ones(n), np.zeros(k + 1), beta)
            if finite[k]:
                out[j, 0], out[j, 1] = beta[k] / sd, covariance[k, k] ** 0.5 / sd
            else:
                status = SEPARATING if beta[k] else COLLINEAR
        out[j, 2], out[j, 3] = n, status
    return out
