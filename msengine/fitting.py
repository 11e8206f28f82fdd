"""Learning a signature from a store, with an honest account of its accuracy."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array
from msengine_kernels.status import OK

from .cohort import Cohort, make_cohort, sample_column
from .covariates import Names, split_names
from .errors import InputError, listing
from .freezing import freeze
from .models.compound import CompoundModel
from .models.multivariable import MultivariableModel
from .models.named_features import FeatureNames, find_features
from .models.selection import MAX_MISSING, Model, Selection, Trained
from .outcomes import Outcome, folded_text
from .output import PathLike
from .provenance import source_name
from .readers.sheet import SheetLike
from .signature import Signature
from .stats.dataset import Dataset
from .stats.discrimination import concordance
from .stats.univariate import STATUS_WORDS
from .store import StoreLike
from .validation.confounding import confounding
from .validation.cross_validation import CrossValidated, cross_validate, permutation_p, shuffled_accuracies
from .validation.overlap import fingerprint
from .validation.resampling import Resampling
from .version import __version__

MODELS = ("cox", "wfccm", "logistic")
_USEFUL_FROM = 0.56  # a lower C or AUC is near chance, however sure we are of it


@dataclass(frozen=True)
class Fit:
    """`signature` is None when no feature was selected. `summary` is what `fit --json` prints."""

    signature: Signature | None
    summary: dict[str, Any]
    features: pd.DataFrame  # every candidate's test, and the share of folds that chose it
    cohort: Cohort
    validated: CrossValidated
    shuffled: Array

    def save(self, path: PathLike, force: bool = False) -> None:
        if self.signature is None:
            raise InputError("no feature was selected, so there is no signature to write")
        self.signature.save(path, force)

    def write_report(self, path: PathLike, force: bool = False) -> None:
        from .report.fit_page import write_fit_page

        write_fit_page(self, path, force)


def fit(
    model: str,
    store: StoreLike,
    outcome: Outcome,
    *,
    fdr: float | None = None,
    top: int | None = None,
    features: FeatureNames | None = None,
    covariates: Names = (),
    confounders: Names = (),
    scale: str = "sd",
    wald: str = "z",
    samples: SheetLike | None = None,
    where: str | Sequence[str] = (),
    reference: str | None = None,
    resampling: Resampling = Resampling(),  # noqa: B008 (frozen)
    jobs: int | None = None,
) -> Fit:
    """Fit one of MODELS. Features are those under `fdr` (0.05), the `top` few, or those named.

    `covariates` adjust the selection and the weights; in "logistic" they are terms of the score too.
    `reference` is a condition, such as "diagnosis=pool", that marks the reference samples.
    """
    if model not in MODELS:
        raise InputError(f"there is no model {model!r}; choose {', '.join(MODELS)}")
    if fdr is not None and top is not None:
        raise InputError("choose features by --fdr or by --top, not both")
    selection = Selection(0.05 if fdr is None and top is None and features is None else fdr, top)
    method: Model = MultivariableModel(selection) if model == "logistic" else CompoundModel(selection, scale, wald)
    if (wald != "z" and model != "cox") or (scale != "sd" and model == "logistic"):
        raise InputError("--wald applies to cox only, and --scale to cox and wfccm")
    cohort = make_cohort(store, outcome, samples, where, covariates, reference=reference)
    data, names, notes = cohort.data, cohort.matrix.features["feature"].to_numpy(), list(cohort.notes)
    if (data.unit_response.time is not None) != (model == "cox"):
        raise InputError(
            f"{model} needs {'a time and an event, and no horizon' if model == 'cox' else 'a label, or a horizon'}"
        )
    if features is not None:
        columns, matched = find_features(features, cohort.matrix.features)
        data, names = data.with_features(columns), names[columns]
        notes += [
            *matched,
            "cross-validation cannot see how named features were chosen: it is optimistic if these samples chose them",
        ]

    batches = _batches(cohort, resampling.batch)
    validated = cross_validate(method, data, resampling, jobs, batches)
    shuffled = shuffled_accuracies(method, data, validated, jobs, batches)
    trained = method.train(data, data.units)
    record = _accuracy(validated, shuffled, trained.score(data.values), data)
    if len(data.covariates):
        record["covariates_alone"] = cross_validate(MultivariableModel(None), data, resampling, jobs, batches).accuracy
    record |= {
        "samples": len(data.values),
        "patients": int(data.patient_of_unit.max() + 1),
        "events" if model == "cox" else "cases": int(data.response.event.sum()),
        "outcome": asdict(outcome),
        "settings": asdict(selection)
        | {"named": features is not None, "scale": scale, "wald": wald, "penalised": trained.penalised}
        | {
            "covariates": split_names(covariates),
            "where": _without_names(where),
            "reference": reference and _without_names(reference)[0],
            **asdict(validated.plan),
        },
        "cohort_fingerprint": fingerprint(cohort.matrix.values),
        "msengine": __version__,
    }
    table, unused = _feature_table(trained, validated, names), _unused_features(trained, names)
    confounded, warnings = confounding(cohort, confounders, resampling.seed)
    notes += [f"{len(which)} features left out, {reason}: {listing(which)}" for reason, which in unused.items()]
    if "perfect separation" in unused:
        notes.append(
            "a feature that separates perfectly is a leak of the outcome, or a marker too good for a regression "
            "to weigh"
        )
    if trained.penalised:
        notes.append(
            "the terms separate the classes or determine one another, so a weak prior keeps the weights finite"
        )
    summary = {
        "model": model,
        "store": source_name(store),
        "features": table["feature"][table["selected"]].tolist(),
        **record,
    }
    summary |= {"confounding": confounded, "left_out": cohort.left_out, "features_left_out": unused}
    summary |= {"candidates": table[["feature", "z", "p", "q"]].dropna().nsmallest(10, "p").to_dict("records")}
    summary["notes"], signature = notes + warnings, None
    if summary["features"]:
        signature = freeze(model, trained.score, data, names, cohort, validated.shrinkage, record, reference)
        summary |= {"cutoff": signature.cutoff, "shrinkage": validated.shrinkage}
    return Fit(signature, summary, table, cohort, validated, shuffled)


def _batches(cohort: Cohort, column: str | None) -> Array | None:
    if column is None:
        return None
    words = folded_text(sample_column(cohort.matrix, column))
    if words.isna().any():
        raise InputError(f"{column} is missing for sample {listing(words.index[words.isna()])}")
    return pd.factorize(words)[0]


def _without_names(where: str | Sequence[str]) -> list[str]:
    """A signature may hold no identifiers."""
    conditions = [where] if isinstance(where, str) else where
    return [
        re.sub(r"(?i)^\s*(sample|patient)\s*(!?=+).*", r"\1\2(not recorded)", condition) for condition in conditions
    ]


def _accuracy(validated: CrossValidated, shuffled: Array, scores: Array, data: Dataset) -> dict[str, Any]:
    plan, response = validated.plan, data.response
    metric = "auc" if response.time is None else "c_index"
    headline = {metric: validated.accuracy, "cv": plan.cv, "pooled": validated.pooled, "folds": plan.folds}
    headline |= {"repeats": plan.repeats, "folds_without_features": sum(not len(c) for c in validated.chosen)}
    headline["calibration_slope"] = validated.calibration_slope
    if response.time is None:
        high = validated.share_high
        headline |= {
            "sensitivity": float(high[response.event].mean()),
            "specificity": float(1 - high[~response.event].mean()),
        }
    null, highest = None, 0.5
    if len(shuffled):
        lowest, highest = np.quantile(shuffled, (0.025, 0.975)).tolist()
        null = {"low": lowest, "high": highest, "mean": float(shuffled.mean()), "shuffles": len(shuffled)}
    return {
        "cross_validated": headline,
        "apparent": {metric: float(np.nan_to_num(concordance(scores, response), nan=0.5))},
        "shuffled": null,
        "permutation_p": permutation_p(validated, shuffled) if null else None,
        "near_chance": validated.accuracy <= max(highest, _USEFUL_FROM),
    }


def _unused_features(trained: Trained, names: Array) -> dict[str, list[str]]:
    status, sparse = trained.tests["status"], trained.tests["too_sparse"]
    masks = {f"over {MAX_MISSING:.0%} missing": sparse}
    masks |= {word: (status == code) & ~sparse for code, word in STATUS_WORDS.items() if code != OK}
    return {reason: names[mask].tolist() for reason, mask in masks.items() if mask.any()}


def _feature_table(trained: Trained, validated: CrossValidated, names: Array) -> pd.DataFrame:
    table = pd.DataFrame({"feature": names, **{key: trained.tests[key] for key in ("n", "z", "p", "q")}})
    chosen = np.bincount(np.concatenate(validated.chosen), minlength=len(names))[: len(names)]
    return table.assign(selected=table.index.isin(trained.score.columns), share_of_folds=chosen / len(validated.chosen))
