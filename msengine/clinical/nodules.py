"""The Mayo Clinic and Veterans Affairs models of the chance that a lung nodule is malignant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..matrix import merge_rows
from ..models.risk import expit
from ..outcomes import folded_text, numeric_column, yes_or_no
from ..readers.sheet import SheetLike, read_sheet
from ..readers.table import find_column


@dataclass(frozen=True)
class NoduleModel:
    intercept: float
    weights: dict[str, float]
    diameter_mm: tuple[float, float]  # the sizes that it was made for


MODELS = {
    "mayo": NoduleModel(
        -6.8272,
        {
            "age": 0.0391,
            "ever_smoker": 0.7917,
            "cancer_history": 1.3388,
            "diameter_mm": 0.1274,
            "spiculated": 1.0407,
            "upper_lobe": 0.7838,
        },
        (4, 30),
    ),
    "va": NoduleModel(
        -8.404, {"age": 0.0779, "ever_smoker": 2.061, "diameter_mm": 0.112, "years_quit": -0.0567}, (7, 30)
    ),
}
_SMOKING_WORDS = {"current": "yes", "former": "yes", "ex": "yes", "ever": "yes", "never": "no"}
_PLAUSIBLE = {"age": (18, 110), "years_quit": (0, 100)}
_OTHER_NAMES = {
    "ever_smoker": ("smoker",),
    "diameter_mm": ("size_mm", "nodule_mm", "mm"),
    "spiculated": ("spiculation",),
}


def risk(model: str, samples: SheetLike) -> pd.DataFrame:
    """A row a sample: `risk`, or the `reason` why the model does not apply. `model` is "mayo" or "va"."""
    if model.lower() not in MODELS:
        raise InputError(f"there is no risk model {model!r}; choose {' or '.join(MODELS)}")
    return nodule_risk(model.lower(), *merge_rows(read_sheet(samples).rows))


def nodule_risk(name: str, rows: pd.DataFrame, conflicts: dict[str, list[str]]) -> pd.DataFrame:
    model, table = MODELS[name], rows.set_index("sample")
    found = {
        key: next(filter(None, (find_column(table, n) for n in (key, *_OTHER_NAMES.get(key, ())))), None)
        for key in model.weights
    }
    if absent := [key for key, column in found.items() if column is None]:
        raise InputError(f"the {name} model needs the columns {listing(absent)}")
    if torn := [column for column in found.values() if column in conflicts]:
        raise InputError(f"the rows of sample {listing(conflicts[torn[0]])} disagree on {torn[0]}")
    table[found["ever_smoker"]] = folded_text(table[found["ever_smoker"]]).replace(_SMOKING_WORDS)
    ranges = _PLAUSIBLE | {"diameter_mm": model.diameter_mm}
    values = {key: (numeric_column if key in ranges else yes_or_no)(table[column]) for key, column in found.items()}
    if "years_quit" in values:
        values["years_quit"] = np.where(values["ever_smoker"] == 0, 0.0, values["years_quit"])
    reasons = np.full(len(table), None, object)
    for key, value in values.items():
        low, high = ranges.get(key, (0, 1))
        reasons[(value < low) | (value > high)] = f"{key} is outside the model's {low:g} to {high:g}"
        reasons[np.isnan(value)] = f"{key} is missing"
    applies = pd.isna(reasons)
    chance = expit(model.intercept + sum(weight * values[key] for key, weight in model.weights.items()))
    status = np.where(applies, "ok", "withheld")
    return pd.DataFrame(
        {"sample": table.index, "risk": np.where(applies, chance, np.nan), "status": status, "reason": reasons}
    )
