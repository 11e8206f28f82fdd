"""Simulated cohorts for the statistical jobs."""

import numpy as np
import pandas as pd

from msengine import FeatureMatrix, Label

CASE = Label("case", "1")


def cohort(people: int, features: int, cases: int) -> FeatureMatrix:
    """Correlated features, of which the first five raise the hazard. The cases are the first to have the event."""
    rng = np.random.default_rng([people, features])
    values = rng.standard_normal((people, features)) + 0.4 * rng.standard_normal((people, 1))
    onset = rng.exponential(np.exp(-values[:, :5] @ [0.9, 0.7, 0.6, 0.5, 0.4]))
    end = np.sort(onset)[cases - 1]
    days = np.ceil(2191 * np.minimum(onset / end, 1))
    rows = pd.DataFrame({"sample": [f"s{i:05d}" for i in range(people)], "time": days, "case": 1 * (onset <= end)})
    return FeatureMatrix(values, rows, pd.DataFrame({"feature": [f"f{j}" for j in range(features)]}))


def in_order(table: pd.DataFrame, column: str, matrix: FeatureMatrix) -> np.ndarray:
    return table.set_index("feature")[column][matrix.feature_names].to_numpy()


def shape(matrix: FeatureMatrix) -> str:
    return "{:,} x {:,}".format(*matrix.values.shape)
