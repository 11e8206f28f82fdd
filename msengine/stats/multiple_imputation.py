"""Predictive mean matching, and Rubin's rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from msengine_kernels.jit import Array

from .discrimination import Estimate

DONORS = 5


@dataclass(frozen=True)
class Pooled(Estimate):
    """An estimate with Student's distribution."""

    df: float

    @property
    def interval(self) -> tuple[float, float]:
        reach = float(stdtrit(self.df, 0.975)) * self.se
        return self.value - reach, self.value + reach

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.value) / self.se)) if self.se else np.nan


def pool(estimates: Sequence[Estimate]) -> Estimate:
    """Rubin's rules, with his degrees of freedom for a large sample."""
    values, count = np.array([estimate.value for estimate in estimates]), len(estimates)
    within = float(np.mean([estimate.se**2 for estimate in estimates]))
    if not np.ptp(values) > 0:
        return Estimate(float(values.mean()), within**0.5)
    between = (1 + 1 / count) * float(values.var(ddof=1))
    df = min((count - 1) * (1 + within / between) ** 2, 1e12)
    return Pooled(float(values.mean()), (within + between) ** 0.5, df)


def matched_draws(known: Array, values: Array, wanted: Array, rng: np.random.Generator) -> Array:
    """For each column of predictors in `wanted`, the value of one of the five `known` columns predicted most alike.

    The recipients are predicted with coefficients drawn from their posterior, so that imputations differ as
    much as the regression is uncertain.
    """
    centre = known.mean(axis=1, keepdims=True)
    known, wanted, centred = known - centre, wanted - centre, values - values.mean()
    spread, axes = np.linalg.eigh(known @ known.T)
    usable = spread > 1e-10 * spread[-1]  # the donors say nothing about a direction in which they do not vary
    root = axes[:, usable] / np.sqrt(spread[usable])
    beta = root @ (root.T @ (known @ centred))
    fitted = beta @ known
    sigma = np.sqrt(((centred - fitted) ** 2).sum() / rng.chisquare(max(len(values) - usable.sum() - 1, 1)))
    targets = (beta + sigma * root @ rng.standard_normal(usable.sum())) @ wanted
    order, width = np.argsort(fitted), min(2 * DONORS, len(values))
    first = (np.searchsorted(fitted[order], targets) - DONORS).clip(0, len(values) - width)
    near = order[first[:, None] + np.arange(width)]
    closest, each = np.argsort(np.abs(fitted[near] - targets[:, None]), axis=1), np.arange(len(targets))
    return values[near[each, closest[each, rng.integers(min(DONORS, width), size=len(each))]]]
