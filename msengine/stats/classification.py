"""A diagnostic test at its cut-off, and the worth of its probabilities."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from msengine_kernels.jit import Array

from .discrimination import Estimate, design_se, share_above
from .sampling import effective_size, weighted_quantile

_RARE = 0.03  # below this prevalence, the thresholds that matter are under 10%


def proportion(hits: float, total: float) -> dict[str, float]:
    """With Clopper and Pearson's exact 95% interval."""
    if not total:
        return {"estimate": np.nan, "low": np.nan, "high": np.nan, "count": 0, "of": 0}
    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1.0
    return {"estimate": hits / total, "low": float(low), "high": float(high), "count": hits, "of": total}


def share_with_interval(share: Estimate, size: float) -> dict[str, float]:
    """Clopper and Pearson's interval at the sample size that the standard error implies (Korn and Graubard).

    `size` stands in where the error says nothing, as at a share of 0 or 1.
    """
    value = float(np.clip(round(share.value, 12), 0, 1))
    implied = value * (1 - value) / share.se**2 if share.se > 0 and 0 < value < 1 else size
    return proportion(value * implied, implied) | {"estimate": value}


def share_of(hit: Array, who: Array, case: Array, weights: Array | None) -> dict[str, float]:
    """The share of `who` that are `hit`. The counts are of people sampled, whatever their weights."""
    counted = proportion(int(hit[who].sum()), int(who.sum()))
    if weights is None or not who.any() or not np.ptp(weights[who]):
        return counted
    value = float(np.average(hit[who], weights=weights[who]))
    share = Estimate(value, design_se(who * weights * (hit - value) / weights[who].sum(), case))
    return share_with_interval(share, effective_size(weights[who])) | {key: counted[key] for key in ("count", "of")}


def at_cutoff(high: Array, case: Array, weights: Array | None = None) -> pd.DataFrame:
    among = {"sensitivity": case, "specificity": ~case, "ppv": high, "npv": ~high}
    return pd.DataFrame({"measure": name, **share_of(high == case, who, case, weights)} for name, who in among.items())


def risk_groups(risk: Array, weights: Array | None = None) -> list[Array]:
    """Up to ten groups of about equal size and 20 or more, in rising risk. Equal risks stay together."""
    count = int(np.clip(len(risk) // 20, 2, 10))
    group = np.searchsorted(weighted_quantile(risk, np.arange(1, count) / count, weights), risk)
    return [np.flatnonzero(group == number) for number in np.unique(group)]


def calibration_table(risk: Array, case: Array, weights: Array | None = None) -> pd.DataFrame:
    rows = [
        {
            "predicted": np.average(risk[who], weights=None if weights is None else weights[who]),
            **share_of(case, np.isin(np.arange(len(case)), who), case, weights),
        }
        for who in risk_groups(risk, weights)
    ]
    return pd.DataFrame(rows).rename(columns={"estimate": "observed", "count": "events", "of": "patients"})


def decision_curve(risks: dict[str, Array], case: Array, weights: Array | None = None) -> pd.DataFrame:
    """The net benefit of acting on those whose risk reaches each threshold (Vickers and Elkin 2006)."""
    weights = np.ones(len(case)) if weights is None else weights
    prevalence = np.average(case, weights=weights)
    thresholds = np.arange(1, 100) / (1000 if prevalence < _RARE else 100)
    benefits = {"threshold": thresholds}
    for name, risk in {**risks, "treat all": np.ones(len(case))}.items():
        found, false = (share_above(risk[who], np.nextafter(thresholds, 0), weights[who]) for who in (case, ~case))
        benefits[name] = found * prevalence - false * (1 - prevalence) * thresholds / (1 - thresholds)
    return pd.DataFrame(benefits)
