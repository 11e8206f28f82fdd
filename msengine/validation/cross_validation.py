"""Cross-validation around the whole fitting procedure, and what it gives on shuffled outcomes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from msengine_kernels.jit import Array

from ..models.compound import Trained
from ..models.linear_score import LinearScore
from ..models.links import choose_cutoff, risk_slope
from ..parallel import ordered_map
from ..stats.dataset import Dataset
from ..stats.discrimination import concordance
from .resampling import Resampling, assign_folds, shuffle_outcomes

_FOLDS, _SHUFFLES = 0, 1


class Model(Protocol):
    def train(self, data: Dataset, units: Array) -> Trained: ...


@dataclass(frozen=True)
class CrossValidated:
    """`accuracy` is the mean C or AUC over folds; a fold that selects nothing scores a half."""

    accuracy: float
    folds: int
    empty_folds: int
    calibration_slope: float
    high_among_events: float
    low_among_others: float

    @property
    def shrinkage(self) -> float:
        return float(np.clip(self.calibration_slope, 0, 1))


def _folds(
    model: Model, data: Dataset, folds: int, rng: np.random.Generator
) -> Iterator[tuple[LinearScore, Array, Array, float]]:
    """For each fold: the score learned without it, all samples' scores, which were held out, and its accuracy."""
    fold_of_unit, response = assign_folds(data, folds, rng), data.response
    for fold in range(folds):
        score = model.train(data, np.flatnonzero(fold_of_unit != fold)).score
        scores, held_out = score(data.values), fold_of_unit[data.unit_of_sample] == fold
        yield score, scores, held_out, concordance(scores[held_out], response.take(held_out))


def _mean_accuracy(accuracies: list[float]) -> float:
    measured = [value for value in accuracies if not np.isnan(value)]
    return float(np.mean(measured)) if measured else 0.5


def cross_validate(model: Model, data: Dataset, plan: Resampling, jobs: int | None = None) -> CrossValidated:
    plan, response = plan.suited_to(data), data.response

    def repeat(draw: int) -> tuple[list[float], int, Array, Array]:
        accuracies, empty = [], 0
        predicted, high = np.zeros(len(response)), np.zeros(len(response))
        for score, scores, held_out, accuracy in _folds(model, data, plan.folds, plan.generator(_FOLDS, draw)):
            training = scores[~held_out], response.take(~held_out)
            predicted[held_out] = risk_slope(*training) * (scores[held_out] - training[0].mean())
            high[held_out] = scores[held_out] > choose_cutoff(*training) if len(score.columns) else 0.5
            accuracies.append(accuracy)
            empty += not len(score.columns)
        return accuracies, empty, predicted, high

    accuracies, empty, predicted, high = zip(*ordered_map(repeat, range(plan.repeats), jobs), strict=True)
    pooled, is_high = response.take(np.tile(np.arange(len(response)), plan.repeats)), np.concatenate(high)
    return CrossValidated(
        accuracy=_mean_accuracy([value for values in accuracies for value in values]),
        folds=plan.folds,
        empty_folds=sum(empty),
        calibration_slope=risk_slope(np.concatenate(predicted), pooled),
        high_among_events=float(is_high[pooled.event].mean()),
        low_among_others=float(1 - is_high[~pooled.event].mean()) if not pooled.event.all() else np.nan,
    )


def shuffled_accuracies(model: Model, data: Dataset, plan: Resampling, jobs: int | None = None) -> Array:
    """The accuracy of one round of cross-validation, for each shuffle of the outcomes."""
    plan = plan.suited_to(data)

    def shuffle(draw: int) -> float:
        rng = plan.generator(_SHUFFLES, draw)
        return _mean_accuracy([fold[-1] for fold in _folds(model, shuffle_outcomes(data, rng), plan.folds, rng)])

    return np.array(list(ordered_map(shuffle, range(plan.shuffles), jobs)))
