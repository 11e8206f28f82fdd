"""Resamples as row weights. They keep a patient's rows together, and keep the shares of cases and controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from msengine_kernels.jit import Array

from .resampling import (
    INNER_FOLDS,
    STRATIFIED_BOOTSTRAPS,
    SUBSAMPLES,
    deal_patients,
    generator,
)


@dataclass(frozen=True)
class Draws:
    """`patient` numbers each row's patient from 0, with no gaps. Every method returns draws by rows."""

    patient: Array
    event: Array
    seed: int

    @cached_property
    def _strata(self) -> list[Array]:
        share = np.bincount(self.patient, self.event) / np.bincount(self.patient)
        kinds = (share == 0, share == 1, (share > 0) & (share < 1))
        return [np.flatnonzero(kind) for kind in kinds if kind.any()]

    def _of_rows(self, by_patient: Array) -> Array:
        return np.ascontiguousarray(by_patient[:, self.patient], np.float64)

    def folds(self, count: int) -> Array:
        fold = deal_patients(self.patient, self.event, count, generator(self.seed, INNER_FOLDS, 0))
        return self._of_rows(fold != np.unique(fold)[:, None])

    def subsamples(self, share: float, draws: Sequence[int], purpose: int = SUBSAMPLES) -> Array:
        weights = np.zeros((len(draws), self.patient.max() + 1), bool)
        for row, draw in zip(weights, draws, strict=True):
            rng = generator(self.seed, purpose, draw)
            for members in self._strata:
                left_out = len(members) - max(int(share * len(members)), 1)
                row[members] = True
                row[members[rng.choice(len(members), left_out, replace=False, shuffle=False)]] = False
        return self._of_rows(weights)

    def complementary_pairs(self, draws: Sequence[int]) -> Array:
        halves = self.subsamples(0.5, draws)
        return np.vstack([halves, 1 - halves])

    def bootstraps(self, draws: Sequence[int]) -> Array:
        weights = np.zeros((len(draws), self.patient.max() + 1))
        for row, draw in zip(weights, draws, strict=True):
            rng = generator(self.seed, STRATIFIED_BOOTSTRAPS, draw)
            for members in self._strata:
                row[members] = np.bincount(rng.integers(len(members), size=len(members)), minlength=len(members))
        return self._of_rows(weights)
