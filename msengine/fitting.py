"""Learning a signature from a store, with an honest account of its accuracy."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from msengine_kernels.jit import Array
from msengine_kernels.status import OK

from .cohort import Cohort, make_cohort, rows_where
from .errors import InputError, listing
from .models.compound import MAX_MISSING, CompoundModel, Trained, moments
from .models.links import choose_cutoff, fit_link
from .models.named_features import FeatureNames, find_features
from .outcomes import Outcome
from .output import PathLike
from .readers.sheet import SheetLike
from .scoring import departures, reference_rows, term_values
from .signature import LinearTerm, ReferenceLimits, Signature
from .stats.dataset import Dataset
from .stats.discrimination import concordance
from .stats.univariate import STATUS_WORDS
from .store import StoreLike
from .validation.cross_validation import CrossValidated, cross_validate, shuffled_accuracies
from .validation.resampling import Resampling
from .version import __version__

_USEFUL_FROM = 0.56  # a lower C or AUC is near chance, however sure we are of it
_MIN_REFERENCES = 3


@dataclass(frozen=True)
class Fit:
    """`signature` is None when no feature was selected. `summary` is what `fit --json` prints."""

    signature: Signature | None
    summary: dict[str, Any]

    def save(self, path: PathLike, force: bool = False) -> None:
        if self.signature is None:
            raise InputError("no feature was selected, so there is no signature to write")
        self.signature.save(path, force)


def fit(
    model: str,
    store: StoreLike,
    outcome: Outcome,
    *,
    fdr: float | None = None,
    top: int | None = None,
    features: FeatureNames | None = None,
    scale: str = "sd",
    wald: str = "z",
    samples: SheetLike | None = None,
    where: str | Sequence[str] = (),
    reference: str | None = None,
    resampling: Resampling = Resampling(),  # noqa: B008 (frozen)
    jobs: int | None = None,
) -> Fit:
    """Fit "cox" or "wfccm". Features are those under `fdr` (0.05), the `top` few, or those named.

    `reference` is a condition, such as "diagnosis=pool", that marks the reference samples.
    """
    if fdr is not None and top is not None:
        raise InputError("choose features by --fdr or by --top, not both")
    by_fdr = 0.05 if fdr is None and top is None and features is None else fdr
    method = CompoundModel(model, by_fdr, top, scale, wald)
    cohort = make_cohort(store, outcome, samples, where)
    data, names, notes = cohort.data, cohort.matrix.features["feature"].to_numpy(), list(cohort.notes)
    if (data.unit_response.time is None) != (model == "wfccm"):
        needs = "a label, or a horizon" if model == "wfccm" else "a time and an event, and no horizon"
        raise InputError(f"{model} needs {needs}")
    if features is not None:
        columns, matched = find_features(features, cohort.matrix.features)
        data, names = data.with_features(columns), names[columns]
        notes += [
            *matched,
            "cross-validation cannot see how named features were chosen: it is optimistic if these samples chose them",
        ]

    trained = method.train(data, np.arange(len(data.unit_response)))
    validated = cross_validate(method, data, resampling, jobs)
    shuffled = shuffled_accuracies(method, data, resampling, jobs)
    scores, unused = trained.score(data.values), _unused_features(trained, names)
    notes += [f"{len(which)} features left out, {reason}: {listing(which)}" for reason, which in unused.items()]
    record = _accuracy(validated, shuffled, scores, data, resampling) | {
        "samples": len(scores),
        "patients": int(data.patient_of_unit.max() + 1),
        "cases" if model == "wfccm" else "events": int(data.response.event.sum()),
        "outcome": asdict(outcome),
        "settings": {"fdr": by_fdr, "top": top, "named": features is not None, "scale": scale, "wald": wald}
        | asdict(resampling),
        "cohort_fingerprint": _fingerprint(cohort),
        "msengine": __version__,
    }
    summary = {"model": model, "features": names[trained.score.columns].tolist(), **record}
    summary |= {"left_out": cohort.left_out, "features_left_out": unused, "notes": notes}
    summary["candidates"] = _candidates(trained, names)
    if not len(trained.score.columns):
        return Fit(None, summary)
    signature = Signature(
        model=model,
        terms=_terms(trained, data, names),
        cutoff=choose_cutoff(scores, data.response),
        training=record,
        link=fit_link(scores, data.response, validated.shrinkage),
        score_quantiles=tuple(np.quantile(scores, np.linspace(0, 1, 101)).tolist()),
        scale_id=cohort.matrix.scale_id,
        recipe=cohort.matrix.recipe,
    )
    signature = _with_limits(signature, cohort, reference)
    return Fit(signature, summary | {"cutoff": signature.cutoff, "shrinkage": validated.shrinkage})


def _accuracy(
    validated: CrossValidated, shuffled: Array, scores: Array, data: Dataset, plan: Resampling
) -> dict[str, Any]:
    is_label = data.unit_response.time is None
    metric = "auc" if is_label else "c_index"
    headline = {metric: validated.accuracy, "folds": validated.folds, "repeats": plan.repeats}
    headline |= {"folds_without_features": validated.empty_folds, "calibration_slope": validated.calibration_slope}
    if is_label:
        headline |= {"sensitivity": validated.high_among_events, "specificity": validated.low_among_others}
    low, high = np.quantile(shuffled, (0.025, 0.975)).tolist() if len(shuffled) else (0.5, 0.5)
    return {
        "cross_validated": headline,
        "apparent": {metric: float(np.nan_to_num(concordance(scores, data.response), nan=0.5))},
        "shuffled": {"low": low, "high": high, "mean": float(shuffled.mean()), "shuffles": len(shuffled)}
        if len(shuffled)
        else None,
        "near_chance": validated.accuracy <= max(high, _USEFUL_FROM),
    }


def _unused_features(trained: Trained, names: Array) -> dict[str, list[str]]:
    status, sparse = trained.tests["status"], trained.tests["too_sparse"]
    masks = {f"over {MAX_MISSING:.0%} missing": sparse}
    masks |= {word: (status == code) & ~sparse for code, word in STATUS_WORDS.items() if code != OK}
    return {reason: names[mask].tolist() for reason, mask in masks.items() if mask.any()}


def _candidates(trained: Trained, names: Array) -> list[dict[str, Any]]:
    table = pd.DataFrame({"feature": names, **{key: trained.tests[key] for key in ("z", "p", "q")}})
    return table.dropna().nsmallest(10, "p").to_dict("records")


def _terms(trained: Trained, data: Dataset, names: Array) -> tuple[LinearTerm, ...]:
    score = trained.score
    numbers = np.array([score.weight, score.center, score.scale, score.fill, *moments(data.values[:, score.columns].T)])
    return tuple(LinearTerm(name, *row) for name, row in zip(names[score.columns], numbers.T.tolist(), strict=True))


def _fingerprint(cohort: Cohort) -> str:
    """Of the values alone, in any order, so that it names no one."""
    rows = sorted(hashlib.sha256(np.nan_to_num(row).tobytes()).digest() for row in cohort.matrix.values)
    return hashlib.sha256(b"".join(rows)).hexdigest()[:16]


def _with_limits(signature: Signature, cohort: Cohort, reference: str | None) -> Signature:
    departure = np.nanmax(departures(signature, term_values(signature, cohort.matrix)))
    signature = replace(signature, max_departure=round(max(6.0, 2 * float(departure)), 1))
    marked = rows_where(cohort.everyone, reference) if reference else reference_rows(cohort.everyone)
    values = term_values(signature, cohort.everyone)[marked]
    scores = signature.linear_score(values[~np.isnan(values).all(axis=1)])
    if len(scores) < _MIN_REFERENCES:
        if reference:
            raise InputError(
                f"limits need {_MIN_REFERENCES} usable reference samples, and {reference} gives {len(scores)}"
            )
        return signature
    from scipy.special import stdtrit

    # The three-sigma (99.7%) prediction interval for one more measurement of the same material.
    reach = stdtrit(len(scores) - 1, 0.99865) * scores.std(ddof=1) * np.sqrt(1 + 1 / len(scores))
    return replace(
        signature, reference=ReferenceLimits(float(scores.mean() - reach), float(scores.mean() + reach), len(scores))
    )
