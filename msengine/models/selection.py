"""Choosing features by their univariate tests."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from msengine_kernels.jit import Array
from msengine_kernels.status import OK

from ..errors import InputError
from ..stats.dataset import Dataset
from ..stats.multiple_testing import benjamini_hochberg
from ..stats.univariate import Columns
from .linear_score import LinearScore

MAX_MISSING = 0.2


def too_sparse(observed: Array, units: int) -> Array:
    return units - observed > MAX_MISSING * units + 1e-9


@dataclass(frozen=True)
class Trained:
    score: LinearScore
    tests: Columns = field(default_factory=dict)  # if they chose the features; `q` is missing for no candidate
    penalised: bool = False
    found: dict[str, Any] = field(default_factory=dict)  # such as the lambda that was chosen


class Model(Protocol):
    def cost(self, data: Dataset) -> float:
        """Roughly the seconds that one training takes. It sets how often cross-validation repeats by default."""

    def train(self, data: Dataset, units: Array, jobs: int | None = 1) -> Trained:
        """Everything that is learned is learned here, from `units` alone."""


def screening_cost(data: Dataset) -> float:
    return 3e-4 + 2e-8 * data.features.size * (1 + 2 * len(data.covariates))


@dataclass(frozen=True)
class Selection:
    """The `top` features, or those under `fdr`, or with neither, every usable one."""

    fdr: float | None = 0.05
    top: int | None = None

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise InputError(f"top must be at least 1, not {self.top}")
        if self.fdr is not None and not 0 < self.fdr <= 1:
            raise InputError(f"fdr must be above 0 and at most 1, not {self.fdr}")

    def choose(self, tests: Columns, units: int) -> Array:
        """The chosen columns. Adds `too_sparse` and `q` to the tests."""
        tests["too_sparse"] = too_sparse(tests["n"], units)
        usable = (tests["status"] == OK) & ~tests["too_sparse"]
        tests["q"] = benjamini_hochberg(np.where(usable, tests["p"], np.nan))
        columns = np.flatnonzero(usable)
        if self.top is not None:
            strength = np.abs(tests.get("t", tests["z"]))  # parts features whose ranks tie
            return np.sort(columns[np.lexsort((-strength[columns], tests["p"][columns]))[: self.top]])
        return columns if self.fdr is None else columns[tests["q"][columns] < self.fdr]


def moments(values: Array) -> tuple[Array, Array]:
    """The mean and SD of each row's observed values."""
    observed = ~np.isnan(values)
    return values.mean(axis=1, where=observed), values.std(axis=1, ddof=1, where=observed)
