"""The log-likelihood, score and information of multivariable models. A design has a row a variable."""

import numpy as np

from .exponential import linear_exp
from .jit import Array, kernel, vector_kernel


@vector_kernel
def linear_predictor(design: Array, beta: Array) -> Array:
    out = np.zeros(design.shape[1])
    for j in range(len(beta)):
        for i in range(len(out)):
            out[i] += beta[j] * design[j, i]
    return out


@vector_kernel
def logistic_likelihood(design: Array, beta: Array, case: Array, weight: Array) -> tuple[float, Array, Array]:
    k, n = design.shape
    eta, odds = linear_predictor(design, beta), np.empty(n)
    linear_exp(eta, 0.0, 1.0, odds)
    residual, variance = np.empty(n), np.empty(n)
    loglik = 0.0
    for i in range(n):
        if weight[i]:
            loglik += weight[i] * (case[i] * eta[i] - max(np.log1p(odds[i]), eta[i]))
    for i in range(n):
        against = 1 / (1 + odds[i])
        residual[i], variance[i] = weight[i] * (case[i] - odds[i] * against), weight[i] * odds[i] * against * against
    score, information = np.empty(k), np.empty((k, k))
    for a in range(k):
        total = 0.0
        for i in range(n):
            total += design[a, i] * residual[i]
        score[a] = total
        for b in range(a + 1):
            total = 0.0
            for i in range(n):
                total += design[a, i] * design[b, i] * variance[i]
            information[a, b] = information[b, a] = total
    return loglik, score, information


@kernel
def cox_likelihood(
    design: Array, beta: Array, event: Array, time: Array, weight: Array
) -> tuple[float, Array, Array, Array]:
    """With Efron's ties, for rows in order of falling time. `weight` multiplies each event's term.

    Also returns a row for each event: its step of the hazard, the share of its tied events that has
    left the risk set, and the risk set's mean of each variable.
    """
    k, n = design.shape
    eta, risk = linear_predictor(design, beta), np.empty(n)
    linear_exp(eta, 0.0, 1.0, risk)
    score, information, steps = np.zeros(k), np.zeros((k, k)), np.zeros((n, 2 + k))
    s1, d1, s2, d2 = np.zeros(k), np.zeros(k), np.zeros((k, k)), np.zeros((k, k))
    loglik = s0 = d0 = 0.0
    first = deaths = 0
    for i in range(n):
        if abs(eta[i]) > 600:  # beyond what the sums can hold
            loglik = -np.inf
        s0, d0, deaths = s0 + risk[i], d0 + event[i] * risk[i], deaths + event[i]
        for a in range(k):
            weighted = risk[i] * design[a, i]
            s1[a] += weighted
            d1[a] += event[i] * weighted
            for b in range(a + 1):
                s2[a, b] += weighted * design[b, i]
                d2[a, b] += event[i] * weighted * design[b, i]
        if i + 1 < n and time[i + 1] == time[i]:
            continue
        gone = 0
        for row in range(first, i + 1):
            if event[row]:
                share = gone / deaths
                step = 1 / (s0 - share * d0)
                steps[row, 0], steps[row, 1], gone = step, share, gone + 1
                loglik += weight[row] * (eta[row] + np.log(step))
                for a in range(k):
                    mean = steps[row, 2 + a] = (s1[a] - share * d1[a]) * step
                    score[a] += weight[row] * (design[a, row] - mean)
                    for b in range(a + 1):
                        information[a, b] += weight[row] * (
                            (s2[a, b] - share * d2[a, b]) * step - mean * steps[row, 2 + b]
                        )
                        information[b, a] = information[a, b]
        if deaths:
            d1[:], d2[:] = 0.0, 0.0
        first, deaths, d0 = i + 1, 0, 0.0
    return loglik, score, information, steps
