"""Cross-validation around the whole fitting procedure, and what it gives on shuffled outcomes."""

from dataclasses import dataclass

import numpy as np

from msengine_kernels.jit import Array

from ..models.links import choose_cutoff, risk_slope
from ..models.selection import Model
from ..parallel import ordered_map
from ..stats.dataset import Dataset
from ..stats.discrimination import concordance
from .resampling import FOLDS, SHUFFLES, Resampling, generator, shuffle_outcomes

# More would cost more and change little. Fewer than the real repeats errs on the safe side.
SHUFFLED_ROUNDS = 2


@dataclass(frozen=True)
class Round:
    """One pass over the samples, each predicted by a model that never saw its patient."""

    accuracy: float
    fold_accuracies: list[float]
    chosen: list[Array]  # each fold's columns
    predicted: Array  # the centred log hazard or log odds
    high: Array  # 1 above the fold's cut-off, 0 below, and a half where it selected nothing


@dataclass(frozen=True)
class CrossValidated:
    """`accuracy` is the mean C or AUC over folds, a fold that selects nothing scoring a half.

    Where single folds cannot be scored, it is `pooled`: one figure for all their predictions.
    """

    plan: Resampling
    pooled: bool
    rounds: list[Round]
    calibration_slope: float

    @property
    def accuracy(self) -> float:
        return float(np.mean([one.accuracy for one in self.rounds]))

    @property
    def chosen(self) -> list[Array]:
        return [columns for one in self.rounds for columns in one.chosen]

    @property
    def share_high(self) -> Array:
        return np.mean([one.high for one in self.rounds], axis=0)

    @property
    def shrinkage(self) -> float:
        return float(np.clip(self.calibration_slope, 0, 1))


@dataclass(frozen=True)
class _Procedure:
    model: Model
    plan: Resampling
    batches: Array | None
    pooled: bool

    def round(self, data: Dataset, rng: np.random.Generator, predict: bool) -> Round:
        response, accuracies, chosen = data.response, [], []
        predicted, high = np.zeros(len(response)), np.full(len(response), 0.5)
        for units, held_out in self.plan.splits(data, self.batches, rng):
            score = self.model.train(data, units).score if len(units) > 2 else None
            chosen.append(np.empty(0, np.intp) if score is None else score.columns)
            scores = np.zeros(len(response)) if score is None else score(data.values)
            accuracies.append(concordance(scores[held_out], response.take(held_out)))
            if len(chosen[-1]) and (predict or self.pooled):
                seen = np.isin(data.unit_of_sample, units)
                training = scores[seen], response.take(seen)
                predicted[held_out] = risk_slope(*training) * (scores[held_out] - scores[seen].mean())
                high[held_out] = scores[held_out] > choose_cutoff(*training)
        measured = [concordance(predicted, response)] if self.pooled else accuracies
        measured = [value for value in measured if not np.isnan(value)]
        return Round(float(np.mean(measured)) if measured else 0.5, accuracies, chosen, predicted, high)


def cross_validate(
    model: Model, data: Dataset, plan: Resampling, jobs: int | None = None, batches: Array | None = None
) -> CrossValidated:
    plan, response = plan.suited_to(data, batches), data.response
    pooled = plan.cv == "loo"
    if batches is not None:  # a batch of one class has no accuracy of its own
        pooled = any(
            np.isnan(concordance(batches[batches == b], response.take(batches == b))) for b in range(plan.folds)
        )
    procedure = _Procedure(model, plan, batches, pooled)
    rounds = list(
        ordered_map(
            lambda draw: procedure.round(data, generator(plan.seed, FOLDS, draw), True), range(plan.repeats), jobs
        )
    )
    stacked = response.take(np.tile(np.arange(len(response)), plan.repeats))
    return CrossValidated(plan, pooled, rounds, risk_slope(np.concatenate([one.predicted for one in rounds]), stacked))


def shuffled_accuracies(
    model: Model, data: Dataset, real: CrossValidated, jobs: int | None = None, batches: Array | None = None
) -> Array:
    """The accuracy of the procedure behind `real`, for each shuffle of the outcomes."""
    procedure = _Procedure(model, real.plan, batches, real.pooled)

    def shuffle(draw: int) -> float:
        rng = generator(real.plan.seed, SHUFFLES, draw)
        shuffled, rounds = shuffle_outcomes(data, rng, batches), min(real.plan.repeats, SHUFFLED_ROUNDS)
        return float(np.mean([procedure.round(shuffled, rng, False).accuracy for _ in range(rounds)]))

    return np.array(list(ordered_map(shuffle, range(real.plan.shuffles), jobs)))


def permutation_p(real: CrossValidated, shuffled: Array) -> float:
    return float((np.count_nonzero(shuffled >= real.accuracy - 1e-12) + 1) / (len(shuffled) + 1))
