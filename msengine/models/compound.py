"""The compound Cox score and WFCCM: features chosen by univariate tests, and weighted by them."""

from dataclasses import dataclass

import numpy as np

from msengine_kernels.jit import Array
from msengine_kernels.status import OK

from ..errors import InputError
from ..spectra.methods import median_level
from ..stats.dataset import Dataset
from ..stats.multiple_testing import benjamini_hochberg
from ..stats.univariate import Columns, compare_groups, regress, sam_offset
from .linear_score import LinearScore

MAX_MISSING = 0.2


@dataclass(frozen=True)
class Trained:
    score: LinearScore
    tests: Columns  # for every feature; `q` is missing where it could not be a candidate


@dataclass(frozen=True)
class CompoundModel:
    """Keeps the `top` features, or those under `fdr`, or with neither, every usable one."""

    name: str
    fdr: float | None = 0.05
    top: int | None = None
    scale: str = "sd"
    wald: str = "z"

    def __post_init__(self) -> None:
        for setting, choices in (("name", ("cox", "wfccm")), ("scale", ("sd", "none")), ("wald", ("z", "z2"))):
            if (value := getattr(self, setting)) not in choices:
                raise InputError(
                    f"{setting.replace('name', 'the model')} must be {' or '.join(choices)}, not {value!r}"
                )
        if self.top is not None and self.top < 1:
            raise InputError(f"top must be at least 1, not {self.top}")
        if self.fdr is not None and not 0 < self.fdr <= 1:
            raise InputError(f"fdr must be above 0 and at most 1, not {self.fdr}")

    def train(self, data: Dataset, units: Array) -> Trained:
        """Everything that is learned is learned here, from `units` alone."""
        if data.order is None:
            tests = regress(data.features, units, data.unit_response)
        else:
            tests = compare_groups(data.features, data.order, units, data.unit_response.event)
        tests["too_sparse"] = len(units) - tests["n"] > MAX_MISSING * len(units) + 1e-9
        usable = (tests["status"] == OK) & ~tests["too_sparse"]
        tests["q"] = benjamini_hochberg(np.where(usable, tests["p"], np.nan))
        columns = np.flatnonzero(usable)
        if self.top is not None:
            strength = np.abs(tests.get("t", tests["z"]))  # parts features whose ranks tie
            columns = np.sort(columns[np.lexsort((-strength[columns], tests["p"][columns]))[: self.top]])
        elif self.fdr is not None:
            columns = columns[tests["q"][columns] < self.fdr]
        values = data.features[np.ix_(columns, units)]
        center, scale = moments(values) if self.scale == "sd" else (np.zeros(len(columns)), np.ones(len(columns)))
        return Trained(
            LinearScore(columns, self._weights(tests, columns, usable), center, scale, median_level(values)), tests
        )

    def _weights(self, tests: Columns, columns: Array, usable: Array) -> Array:
        z = tests["z"][columns]
        if self.name == "cox" or not len(columns):
            return z * np.abs(z) if self.wald == "z2" else z
        difference, se = tests["difference"], tests["se"]
        sam = difference[columns] / (se[columns] + sam_offset(difference[usable], se[usable]))
        return (tests["t"][columns] + sam + tests["wga"][columns] + z) / len(columns)


def moments(values: Array) -> tuple[Array, Array]:
    """The mean and SD of each row's observed values."""
    observed = ~np.isnan(values)
    return values.mean(axis=1, where=observed), values.std(axis=1, ddof=1, where=observed)
