"""Refitting a logistic model on a block of resamples, each given as row weights."""

import numpy as np

from .jit import Array, kernel
from .likelihoods import linear_predictor
from .newton import maximise


@kernel
def refit_predictions(design: Array, case: Array, weights: Array, start: Array) -> Array:
    """Each resample's linear predictor, for all rows."""
    predictions = np.empty(weights.shape)
    for draw in range(len(weights)):
        beta = start.copy()
        maximise(design, case, np.empty(0), weights[draw], np.zeros(len(beta)), beta)
        eta = linear_predictor(design, beta)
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
