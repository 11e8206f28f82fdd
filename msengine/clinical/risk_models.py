"""The published risk models, by name."""

import pandas as pd

from ..errors import InputError, listing
from ..matrix import merge_rows
from ..readers.sheet import SheetLike, read_sheet
from .criteria import eligibility
from .nodules import NODULE_MODELS, nodule_risk
from .plco import plco_risk
from .risk_factors import read_risk_factors

MODELS = ("plcom2012", *NODULE_MODELS)


def risk(
    model: str, samples: SheetLike, *, criteria: str = "smoking", race_coefficient: str | None = None
) -> pd.DataFrame:
    """A row a sample: `risk`, or the `reason` why the model does not apply.

    `model` is "plcom2012", "mayo" or "va". The first also says whom each screening criterion selects,
    by its "smoking" part or in "full".
    """
    if (name := model.lower()) not in MODELS:
        raise InputError(f"there is no risk model {model!r}; choose from {listing(MODELS)}")
    rows, conflicts = merge_rows(read_sheet(samples).rows)
    if name in NODULE_MODELS:
        if criteria != "smoking" or race_coefficient:
            raise InputError("--criteria and --race-coefficient are for plcom2012")
        return nodule_risk(name, rows, conflicts)
    factors = read_risk_factors(rows, conflicts, race_coefficient)
    selected = eligibility(factors.values, criteria).reset_index(drop=True).astype("Float64").astype(float)
    return pd.concat([plco_risk(factors), selected], axis=1)


def model_risk(name: str, rows: pd.DataFrame, conflicts: dict[str, list[str]]) -> pd.Series:
    """The risk of each row, NaN where it is withheld."""
    if name in NODULE_MODELS:
        return nodule_risk(name, rows, conflicts)["risk"]
    return plco_risk(read_risk_factors(rows, conflicts))["risk"]
