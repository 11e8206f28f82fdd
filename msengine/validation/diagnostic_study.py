"""The validation of a score as a diagnostic test."""

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from ..errors import InputError
from ..stats.classification import at_cutoff, calibration_table, decision_curve
from ..stats.discrimination import delong_auc, roc_curve
from ..stats.regression import fit_regression
from .findings import Findings, score_ratios
from .subjects import Subjects


def diagnostic_study(findings: Findings, subjects: Subjects, high: Array | None, risk: Array | None) -> None:
    scores, case = subjects.scores, subjects.response.event
    auc = delong_auc(scores, case)
    findings.summary |= {"auc": auc.value, "auc_ci": auc.share_interval, "auc_se": auc.se}
    findings.tables["roc"] = roc_curve(scores, case).assign(model="score")
    score_ratios(findings, subjects, high)
    if high is not None:
        table = findings.tables["at_cutoff"] = at_cutoff(high, case)
        for row in table.itertuples():
            findings.summary |= {row.measure: row.estimate, f"{row.measure}_ci": [row.low, row.high]}
    if risk is not None:
        findings.tables["calibration"] = calibration_table(risk, case)
        findings.tables["decision_curve"] = decision_curve({"signature": risk}, case)
        bounded = risk.clip(1e-15, 1 - 1e-15)
        slope = fit_regression(np.log(bounded / (1 - bounded))[:, None], subjects.response).ratios()["beta"][0]
        summary = {"predicted": risk.mean(), "observed": case.mean(), "slope": slope}
        findings.summary["calibration"] = summary | {"brier": np.mean((risk - case) ** 2)}


def compare_with(findings: Findings, subjects: Subjects, comparators: pd.DataFrame) -> None:
    """DeLong's paired test of the score against each fixed predictor, on the patients who have it."""
    rows = []
    for name, column in comparators.items():
        if column.dtype == object:
            raise InputError(f"{name} is not numbers, so it cannot be a comparator")
        seen = column.notna().to_numpy()
        scores, rival, case = subjects.scores[seen], column.to_numpy()[seen], subjects.response.event[seen]
        if case.all() or not case.any():
            raise InputError(f"{name} is known for too few cases or controls")
        gain, alone = delong_auc(scores, case, minus=rival), delong_auc(rival, case)
        rows.append(
            {"comparator": name, "patients": int(seen.sum()), "lost": int((~seen).sum()), "auc": alone.value}
            | {
                "score_auc": alone.value + gain.value,
                "gain": gain.value,
                "low": gain.interval[0],
                "high": gain.interval[1],
                "p": gain.p,
            }
        )
        findings.tables["roc"] = pd.concat([findings.tables["roc"], roc_curve(rival, case).assign(model=name)])
    findings.tables["comparators"], findings.summary["comparators"] = pd.DataFrame(rows), rows
