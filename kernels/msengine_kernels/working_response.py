"""The loss of a linear predictor under row weights, with its slope and curvature in each row."""

import numpy as np

from .exponential import linear_exp
from .jit import Array, kernel, vector_kernel


@vector_kernel
def _logistic(eta: Array, case: Array, weight: Array, residual: Array, curvature: Array) -> float:
    odds, loss = curvature, 0.0
    linear_exp(eta, 0.0, 1.0, odds)
    for i in range(len(eta)):
        if weight[i]:
            loss += weight[i] * (max(np.log(1 + odds[i]), eta[i]) - case[i] * eta[i])
    for i in range(len(eta)):
        against = 1 / (1 + odds[i])
        chance = odds[i] * against
        residual[i], curvature[i] = weight[i] * (case[i] - chance), weight[i] * max(chance * against, 1e-9)
    return loss


@kernel
def _cox(eta: Array, event: Array, time: Array, weight: Array, residual: Array, curvature: Array) -> float:
    """Breslow's ties. The curvature is the expected number of events, which bounds the true one."""
    risk, n = curvature, len(eta)
    linear_exp(eta, 0.0, 1.0, risk)
    at_risk = deaths = loss = hazard = 0.0
    for i in range(n):
        at_risk += weight[i] * risk[i]
        deaths += weight[i] * event[i]
        loss -= weight[i] * event[i] * eta[i]
        residual[i] = 0.0
        if deaths and (i + 1 == n or time[i + 1] != time[i]):
            loss += deaths * np.log(at_risk)
            residual[i], deaths = deaths / at_risk, 0.0
    for i in range(n - 1, -1, -1):
        hazard += residual[i]
        curvature[i] = weight[i] * risk[i] * hazard
        residual[i] = weight[i] * event[i] - curvature[i]
    return loss


@kernel
def working_response(eta: Array, event: Array, time: Array, weight: Array, residual: Array, curvature: Array) -> float:
    """Fill the last two arrays, and return minus the log-likelihood.

    An empty `time` means logistic regression. For Cox, rows run from late to early.
    """
    if len(time):
        return _cox(eta, event, time, weight, residual, curvature)
    return _logistic(eta, event, weight, residual, curvature)
