"""Refitting a model on a block of resamples, each given as row weights."""

import numpy as np

from .jit import Array, kernel
from .likelihoods import linear_predictor
from .newton import maximise


@kernel
def refit_draws(design: Array, event: Array, time: Array, weights: Array, ridge: Array, start: Array) -> Array:
    """Each resample's coefficients. The weights are whole numbers; the other arguments are those of `maximise`."""
    k, n = design.shape
    betas = np.empty((len(weights), k))
    for draw in range(len(weights)):
        count, rows = 0, np.empty(int(weights[draw].sum()), np.int64)
        for i in range(n):
            # The Cox likelihood takes no weights of rows, so there a row is repeated.
            for _ in range(int(weights[draw, i]) if len(time) else min(int(weights[draw, i]), 1)):
                rows[count], count = i, count + 1
        part, events, weight = np.empty((k, count)), np.empty(count, np.bool_), np.ones(count)
        times = np.empty(count if len(time) else 0)
        for i in range(count):
            events[i] = event[rows[i]]
            if len(time):
                times[i] = time[rows[i]]
            else:
                weight[i] = weights[draw, rows[i]]
        for j in range(k):
            betas[draw, j] = start[j]
            for i in range(count):
                part[j, i] = design[j, rows[i]]
        maximise(part, events, times, weight, ridge, betas[draw])
    return betas


@kernel
def refit_predictions(design: Array, case: Array, weights: Array, start: Array) -> Array:
    """Each resample's logistic linear predictor, for all rows."""
    predictions = np.empty(weights.shape)
    betas = refit_draws(design, case, np.empty(0), weights, np.zeros(len(start)), start)
    for draw in range(len(weights)):
        eta = linear_predictor(design, betas[draw])
        for i in range(len(eta)):
            predictions[draw, i] = eta[i]
    return predictions


@kernel
def weighted_aucs(predictions: Array, order: Array, case: Array, weights: Array) -> Array:
    """The AUC of each row of `predictions`, which `order` sorts, under that row's weights."""
    aucs = np.empty(len(predictions))
    for draw in range(len(predictions)):
        pairs = controls = cases = tied_controls = tied_cases = 0.0
        previous = np.nan
        for i in order[draw]:
            if predictions[draw, i] != previous:
                tied_controls, tied_cases, previous = 0.0, 0.0, predictions[draw, i]
            weight = weights[draw, i]
            if case[i]:
                pairs += weight * (controls - 0.5 * tied_controls)
                cases, tied_cases = cases + weight, tied_cases + weight
            else:
                pairs += weight * 0.5 * tied_cases
                controls, tied_controls = controls + weight, tied_controls + weight
        aucs[draw] = pairs / (cases * controls)
    return aucs
