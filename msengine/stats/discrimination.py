"""How well a score orders patients. A higher score always means an event: the direction is never fitted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from msengine_kernels.concordance import count_earlier
from msengine_kernels.jit import Array

from ..outcomes import Response

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - Z95 * self.se, self.value + Z95 * self.se

    @property
    def share_interval(self) -> list[float]:
        return np.clip(self.interval, 0, 1).tolist()

    @property
    def p(self) -> float:
        return float(2 * ndtr(-abs(self.value) / self.se)) if self.se else np.nan


def _keys(score: Array, response: Response) -> tuple[Array, Array]:
    """An event is compared with every row of a greater key. For a label, those are all the controls."""
    moment = 0 if response.time is None else np.unique(response.time, return_inverse=True)[1]
    return 2 * moment + (~response.event).astype(np.intp), np.unique(score, return_inverse=True)[1]


def _as_the_later(key: Array, rank: Array, event: Array) -> Array:
    return count_earlier(np.argsort(key), key, len(rank) - 1 - rank, event)


def concordance(score: Array, response: Response) -> float:
    """Harrell's C for survival, the AUC for a label; NaN if no pair can be compared."""
    concordant, comparable = _as_the_later(*_keys(score, response), response.event).sum(axis=1)
    return float(concordant / comparable) if comparable else np.nan


def _pairs_by_patient(score: Array, response: Response) -> Array:
    key, rank = _keys(score, response)
    as_the_earlier = count_earlier(np.argsort(-key), -key, rank, np.ones(len(key), bool)) * response.event
    return _as_the_later(key, rank, response.event) + as_the_earlier


def harrell_c(score: Array, response: Response) -> Estimate:
    """With the infinitesimal jackknife's standard error."""
    concordant, comparable = _pairs_by_patient(score, response)
    if not (pairs := comparable.sum() / 2):
        return Estimate(np.nan, np.nan)
    c = concordant.sum() / comparable.sum()
    return Estimate(float(c), float(np.linalg.norm(concordant - c * comparable) / pairs))


def _placements(score: Array, case: Array) -> Array:
    concordant, comparable = _pairs_by_patient(score, Response(case))
    return concordant / comparable


def _mean_variance(values: Array) -> float:
    return float(values.var(ddof=1) / len(values)) if len(values) > 1 else np.nan


def _two_group_se(values: Array, case: Array) -> float:
    return (_mean_variance(values[case]) + _mean_variance(values[~case])) ** 0.5


def delong_auc(score: Array, case: Array, minus: Array | None = None) -> Estimate:
    """The AUC with DeLong's standard error; or its gain over that of `minus`, on the same patients."""
    placements = _placements(score, case) - (0 if minus is None else _placements(minus, case))
    return Estimate(float(placements[case].mean()), _two_group_se(placements, case))


def idi(new: Array, old: Array, case: Array) -> Estimate:
    """The integrated discrimination improvement of one model's probabilities over another's."""
    gain = new - old
    return Estimate(float(gain[case].mean() - gain[~case].mean()), _two_group_se(gain, case))


def nri(new: Array, old: Array, case: Array) -> Estimate:
    """The continuous (category-free) net reclassification improvement."""
    moves = [np.sign(new - old)[group] for group in (case, ~case)]
    return Estimate(float(moves[0].mean() - moves[1].mean()), sum(m.var() / len(m) for m in moves) ** 0.5)


def roc_curve(score: Array, case: Array) -> pd.DataFrame:
    """A row for each threshold: a score above it is called a case."""
    thresholds = np.r_[np.unique(score)[::-1], -np.inf]
    below = [np.searchsorted(np.sort(score[group]), thresholds, "right") / group.sum() for group in (case, ~case)]
    return pd.DataFrame({"threshold": thresholds, "sensitivity": 1 - below[0], "specificity": below[1]})
