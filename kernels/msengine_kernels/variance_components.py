"""REML variance components of the nested model: patient, day within patient, residual."""

import numpy as np

from .jit import Array, kernel

_GOLDEN = 0.5 * (5**0.5 - 1)
_STEPS = 32
_TOP = 11.0  # ratios to the residual variance are searched as sinh(s)^2, s from 0 to _TOP


@kernel
def _deviance(patients: Array, patient_ratio: float, rest: float, n: float) -> tuple[float, float]:
    """-2 log restricted likelihood (less the days' term), and the residual variance."""
    total = first = second = log_det = 0.0
    product = 1.0
    for i in range(len(patients)):
        inflation = 1 + patient_ratio * patients[i, 0]
        weight, mean = patients[i, 0] / inflation, patients[i, 1]
        total, first, second = total + weight, first + weight * mean, second + weight * mean * mean
        product *= inflation
        if product > 1e250:  # one logarithm serves many patients
            log_det, product = log_det + np.log(product), 1.0
    squares = rest + second - first * first / total
    return (n - 1) * np.log(squares) + log_det + np.log(product * total), squares / (n - 1)


@kernel
def _best_for_day_ratio(
    counts: Array, means: Array, patient: Array, within: float, day_ratio: float
) -> tuple[float, float, float]:
    """The least deviance, with its patient ratio and residual variance."""
    patients = np.zeros((patient[-1] + 1, 2))
    rest, log_det, n = within, 0.0, 0.0
    for k in range(len(counts)):
        weight = counts[k] / (1 + day_ratio * counts[k])
        patients[patient[k], 0] += weight
        patients[patient[k], 1] += weight * means[k]
        rest, log_det, n = (rest + weight * means[k] ** 2, log_det + np.log1p(day_ratio * counts[k]), n + counts[k])
    for i in range(len(patients)):
        patients[i, 1] /= max(patients[i, 0], 1e-300)
        rest -= patients[i, 0] * patients[i, 1] ** 2
    low, high = 0.0, _TOP
    for _ in range(_STEPS):
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        if _deviance(patients, np.sinh(left) ** 2, rest, n)[0] < _deviance(patients, np.sinh(right) ** 2, rest, n)[0]:
            high = right
        else:
            low = left
    ratio = np.sinh(low) ** 2
    deviance, residual = _deviance(patients, ratio, rest, n)
    return deviance + log_det, ratio, residual


@kernel
def nested_reml(
    counts: Array, means: Array, patient: Array, within: float, with_day: bool
) -> tuple[float, float, float]:
    """The patient, day and residual variances of one feature.

    A cell is one patient on one day, and `patient` rises from 0. `means` should be centred;
    `within` is the sum of squares inside the cells.
    """
    low, high = 0.0, _TOP
    left, right = high - _GOLDEN * high, _GOLDEN * high
    at_left = at_right = np.nan
    for _ in range(_STEPS if with_day else 0):
        if np.isnan(at_left):
            at_left = _best_for_day_ratio(counts, means, patient, within, np.sinh(left) ** 2)[0]
        if np.isnan(at_right):
            at_right = _best_for_day_ratio(counts, means, patient, within, np.sinh(right) ** 2)[0]
        if at_left < at_right:
            high, right, at_right, at_left = right, left, at_left, np.nan
            left = high - _GOLDEN * (high - low)
        else:
            low, left, at_left, at_right = left, right, at_right, np.nan
            right = low + _GOLDEN * (high - low)
    day_ratio = np.sinh(low) ** 2
    _, patient_ratio, residual = _best_for_day_ratio(counts, means, patient, within, day_ratio)
    return patient_ratio * residual, day_ratio * residual, residual
