"""Tests within patients who have both a case and a control unit, such as a tumour and the tissue beside it."""

from functools import cache

import numpy as np
from scipy.special import ndtr, stdtr

from msengine_kernels import status as codes
from msengine_kernels.jit import Array
from msengine_kernels.signed_rank import signed_rank_sums

from .dataset import Dataset
from .univariate import Columns

_EXACT_BELOW = 50  # pairs, as in R


def find_pairs(data: Dataset, units: Array | None = None) -> tuple[Array, Array]:
    """The case unit and the control unit of each patient who has both among `units`. Repeats count once."""
    units = data.units if units is None else units
    case = data.unit_response.event[units]
    cases, controls = units[case], units[~case]
    _, first, second = np.intersect1d(data.patient_of_unit[cases], data.patient_of_unit[controls], return_indices=True)
    return cases[first], controls[second]


def pair_differences(features: Array, pairs: tuple[Array, Array]) -> Array:
    """Case minus control, features by pairs; NaN where either is missing."""
    return features.take(pairs[0], axis=1) - features.take(pairs[1], axis=1)


def _count_and_mean(differences: Array) -> tuple[Array, Array]:
    n = np.count_nonzero(~np.isnan(differences), axis=1)
    return n, np.nansum(differences, axis=1) / np.where(n, n, np.nan)


def paired_t(differences: Array) -> Columns:
    """The t test of each row's mean. `n` counts its complete pairs."""
    n, mean = _count_and_mean(differences)
    se = np.sqrt(np.nansum((differences - mean[:, None]) ** 2, axis=1) / np.where(n > 1, n * (n - 1), np.nan))
    level = se <= 1e-12 * np.abs(mean)  # equal differences, but for rounding
    status = np.select([n < 2, level & (mean == 0), level], [codes.TOO_FEW, codes.CONSTANT, codes.SEPARATING])
    se = np.where(status == codes.OK, se, np.nan)
    t = mean / se
    return {"n": n, "difference": mean, "se": se, "t": t, "p": 2 * stdtr(n - 1, -np.abs(t)), "status": status}


def signed_rank(differences: Array) -> Columns:
    """Wilcoxon's test of each row, as R's: exact under 50 pairs without ties or zeros, else normal and corrected."""
    n, mean = _count_and_mean(differences)
    ranked, v, ties = signed_rank_sums(differences, np.argsort(np.abs(differences), axis=1)).T
    status = np.select([n < 2, ranked == 0], [codes.TOO_FEW, codes.CONSTANT])
    middle = ranked * (ranked + 1) / 4
    sd = np.sqrt(np.where(status == codes.OK, middle * (2 * ranked + 1) / 6 - ties / 48, np.nan))
    p = 2 * ndtr(-np.maximum(np.abs(v - middle) - 0.5, 0) / sd)
    exact = (status == codes.OK) & (n < _EXACT_BELOW) & (ranked == n) & (ties == 0)
    p[exact] = _exact_p()[n[exact], np.minimum(v, 2 * middle - v)[exact].astype(int)]
    return {"n": n, "difference": mean, "v": v, "z": (v - middle) / sd, "p": p, "status": status}


@cache
def _exact_p() -> Array:
    """Two-sided p by the number of pairs and the smaller rank sum."""
    chance = np.zeros((_EXACT_BELOW, _EXACT_BELOW**2 // 2))
    chance[0, 0] = 1
    for rank in range(1, _EXACT_BELOW):
        chance[rank] = (chance[rank - 1] + np.roll(chance[rank - 1], rank)) / 2
    return np.minimum(2 * chance.cumsum(axis=1), 1)
