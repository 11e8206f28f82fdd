"""A diagnostic test at its cut-off, and the worth of its probabilities."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from msengine_kernels.jit import Array


def proportion(hits: int, total: int) -> dict[str, float]:
    """With Clopper and Pearson's exact 95% interval."""
    if not total:
        return {"estimate": np.nan, "low": np.nan, "high": np.nan, "count": 0, "of": 0}
    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return {"estimate": hits / total, "low": float(low), "high": float(high), "count": hits, "of": total}


def at_cutoff(high: Array, case: Array) -> pd.DataFrame:
    among = {"sensitivity": case, "specificity": ~case, "ppv": high, "npv": ~high}
    rows = [
        {"measure": name, **proportion(int((high == case)[who].sum()), int(who.sum()))} for name, who in among.items()
    ]
    return pd.DataFrame(rows)


def risk_groups(risk: Array) -> list[Array]:
    """Up to ten groups of about equal size and 20 or more, in rising risk. Equal risks stay together."""
    count = int(np.clip(len(risk) // 20, 2, 10))
    group = np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)
    return [np.flatnonzero(group == number) for number in np.unique(group)]


def calibration_table(risk: Array, case: Array) -> pd.DataFrame:
    rows = [{"predicted": risk[who].mean(), **proportion(int(case[who].sum()), len(who))} for who in risk_groups(risk)]
    return pd.DataFrame(rows).rename(columns={"estimate": "observed", "count": "events", "of": "patients"})


def decision_curve(risks: dict[str, Array], case: Array) -> pd.DataFrame:
    """The net benefit of acting on those whose risk reaches each threshold (Vickers and Elkin 2006)."""
    thresholds = np.arange(1, 100) / 100
    benefits = {"threshold": thresholds}
    for name, risk in {**risks, "treat all": np.ones(len(case))}.items():
        found, false = (group.sum() - np.searchsorted(np.sort(risk[group]), thresholds) for group in (case, ~case))
        benefits[name] = (found - false * thresholds / (1 - thresholds)) / len(case)
    return pd.DataFrame(benefits)
