"""Checks on a whole run of scores. They report, and never change any sample's result."""

from typing import Any

import numpy as np
import pandas as pd

from .errors import listing
from .signature import Signature

_SHIFT_FROM_SAMPLES, _SHIFT_Z = 5, 3.3


def check_references(signature: Signature, table: pd.DataFrame, notes: list[str]) -> dict[str, Any] | None:
    """Do the run's reference samples score as they did in training?"""
    limits = signature.reference
    if table.empty:
        return None
    if limits is None:
        notes.append("the reference samples were not checked: the signature was fitted without any")
        return None
    failed = table[~table["score"].between(limits.low, limits.high)]
    if len(failed):
        shown = [
            f"{name} ({'withheld' if np.isnan(s) else f'{s:.3g}'})"
            for name, s in zip(failed["sample"], failed["score"], strict=True)
        ]
        notes.append(
            f"{len(failed)} of {len(table)} reference samples are outside their frozen limits "
            f"({limits.low:.3g} to {limits.high:.3g}), so do not trust this run: {listing(shown)}"
        )
    return {"samples": len(table), "failed": failed["sample"].tolist(), "low": limits.low, "high": limits.high}


def check_shift(signature: Signature, table: pd.DataFrame, notes: list[str]) -> dict[str, Any] | None:
    """Do the scores lie higher or lower than the training cohort's? A rank-sum test on their percentiles."""
    if "percentile" not in table or (count := int(table["percentile"].count())) < _SHIFT_FROM_SAMPLES:
        return None
    mean = float(table["percentile"].mean())
    trained_on = signature.training.get("patients", np.inf)
    shifted = bool(abs(mean / 100 - 0.5) > _SHIFT_Z * np.sqrt((1 / count + 1 / trained_on) / 12))
    if shifted:
        notes.append(
            f"this batch's scores have shifted: their mean percentile among the training patients is {mean:.0f}, "
            "not 50. Either the patients differ or the measurement has drifted"
        )
    return {"samples": count, "mean_percentile": mean, "shifted": shifted}
