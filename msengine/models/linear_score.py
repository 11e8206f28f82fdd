"""The one scoring path: cross-validation, estimators and signatures all add terms here."""

from dataclasses import dataclass

import numpy as np

from msengine_kernels.jit import Array


@dataclass(frozen=True)
class LinearScore:
    """The sum of weight * (x - center) / scale over `columns`, with `fill` for a missing x."""

    columns: Array
    weight: Array
    center: Array
    scale: Array
    fill: Array

    def contributions(self, values: Array) -> Array:
        chosen = values[:, self.columns]
        return self.weight * (np.where(np.isnan(chosen), self.fill, chosen) - self.center) / self.scale

    def __call__(self, values: Array) -> Array:
        if not len(self.columns):
            return np.zeros(len(values))
        # Term by term, not a matrix product, whose rounding depends on the other rows.
        return np.cumsum(self.contributions(values), axis=1)[:, -1]
