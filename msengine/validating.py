"""Validating a frozen signature on a cohort. Nothing of the signature is refitted."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from .covariates import Names, split_names
from .errors import InputError
from .matrix import FeatureMatrix
from .models.risk import probability
from .outcomes import Label, Outcome, Survival, fold
from .output import PathLike
from .provenance import source_name
from .readers.sheet import SheetLike
from .run_checks import check_shift, percentiles
from .signature import LogisticLink, Signature, SurvivalLink, read_signature
from .stats.characteristics import characteristics
from .stats.discrimination import delong_auc, harrell_c
from .store import StoreLike
from .validation.confounding import confounding
from .validation.diagnostic_study import compare_with, diagnostic_study
from .validation.findings import Findings, treatment_interaction
from .validation.ladder import ladder
from .validation.profiles import heat_map, mean_spectra
from .validation.subjects import Scored, Subjects, score_stores, select_subjects
from .validation.survival_study import survival_calibration, survival_study


@dataclass(frozen=True)
class Validation:
    """`summary` is what `validate --json` prints: the first endpoint's figures, and all under "endpoints"."""

    signature: Signature
    summary: dict[str, Any]
    endpoints: list[Findings]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The first endpoint's."""
        return self.endpoints[0].tables

    def write_report(self, path: PathLike, force: bool = False) -> None:
        from .report.validation_page import write_validation_page

        write_validation_page(self, path, force)


@dataclass(frozen=True)
class _Plan:
    covariates: dict[str, list[str]]  # the rungs of the ladder
    comparators: list[str]
    confounders: list[str]
    treatment: str | None
    build: bool
    cutoff: str
    prevalence: float | None
    where: list[str]
    bootstraps: int
    seed: int

    @property
    def adjusters(self) -> list[str]:
        return split_names([name for names in self.covariates.values() for name in names])


def validate(
    signature: PathLike | Signature,
    stores: StoreLike | Sequence[StoreLike],
    outcomes: Outcome | Sequence[Outcome],
    *,
    covariates: Names = (),
    comparators: Names = (),
    confounders: Names = (),
    treatment: str | None = None,
    control: StoreLike | None = None,
    build: bool = False,
    cutoff: str = "frozen",
    prevalence: float | None = None,
    samples: SheetLike | None = None,
    where: str | Sequence[str] = (),
    bootstraps: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
) -> Validation:
    """Several `stores` are pooled, and several `outcomes` are studied in turn.

    For a label, each item of `covariates` is a rung of the ladder, as in ["clinical=age,sex", "size"].
    A `treatment` column or a `control` store tests whether the score's effect depends on treatment.
    """
    frozen = read_signature(signature)
    cohorts = [stores] if isinstance(stores, str | os.PathLike | FeatureMatrix) else list(stores)
    endpoints = [outcomes] if isinstance(outcomes, Survival | Label) else list(outcomes)
    conditions = [where] if isinstance(where, str) else list(where)
    plan = _Plan(
        _rungs(covariates),
        split_names(comparators),
        split_names(confounders),
        treatment,
        build,
        cutoff,
        prevalence,
        conditions,
        bootstraps,
        seed,
    )
    if cutoff not in ("frozen", "median") or bootstraps < 1 or (treatment and control is not None):
        raise InputError(
            "the cut-off is frozen or median, bootstraps are at least 1, and --treatment excludes --control"
        )
    columns = [*plan.adjusters, *plan.comparators, *plan.confounders, *filter(None, [treatment])]
    columns += [name for outcome in endpoints for name in outcome.columns]
    scored = score_stores(frozen, cohorts + ([] if control is None else [control]), samples, columns)
    found = [findings for outcome in endpoints for findings in _study(frozen, cohorts, scored, outcome, plan, jobs)]

    summary: dict[str, Any] = {}
    for findings in reversed(found[: len(found) // len(endpoints)]):  # a horizon gives one endpoint two studies
        summary |= findings.summary
    notes = [
        f"{f.name}: {note}" if len(found) > 1 and not all(note in g.notes for g in found) else note
        for f in found
        for note in f.notes
    ]
    summary |= {
        "signature": source_name(signature),
        "stores": [source_name(store) for store in cohorts],
        "settings": asdict(plan) | {"control": None if control is None else source_name(control)},
        "endpoints": [findings.summary for findings in found],
        "notes": list(dict.fromkeys(scored.notes + notes)),
    }
    return Validation(frozen, summary, found)


def _rungs(covariates: Names) -> dict[str, list[str]]:
    items = [item.rpartition("=") for item in ([covariates] if isinstance(covariates, str) else covariates)]
    return {
        name.strip() or ", ".join(split_names(columns)): split_names(columns)
        for name, _, columns in items
        if columns.strip()
    }


def _study(
    signature: Signature, stores: list[StoreLike], scored: Scored, outcome: Outcome, plan: _Plan, jobs: int | None
) -> list[Findings]:
    if isinstance(outcome, Label):
        return [_endpoint(signature, stores, scored, outcome, None, plan, jobs)]
    studies = []
    if outcome.horizon is None or isinstance(signature.link, SurvivalLink):
        studies.append(
            _endpoint(signature, stores, scored, Survival(outcome.time, outcome.event), outcome.horizon, plan, jobs)
        )
    if outcome.horizon is not None:
        studies.append(_endpoint(signature, stores, scored, outcome, None, plan, jobs))
    return studies


def _endpoint(
    signature: Signature,
    stores: list[StoreLike],
    scored: Scored,
    outcome: Outcome,
    horizon: float | None,
    plan: _Plan,
    jobs: int | None,
) -> Findings:
    is_control = scored.store_of_sample >= len(stores)
    subjects = select_subjects(scored, outcome, plan.where, is_control)
    findings, response, link = Findings(_name(outcome), notes=subjects.cohort.notes), subjects.response, signature.link
    cutoff = float(np.median(subjects.scores)) if plan.cutoff == "median" else signature.cutoff
    high = None if cutoff is None else subjects.scores > cutoff
    findings.summary = {"endpoint": findings.name, **_kind(scored, subjects, findings.notes), "patients": len(response)}
    findings.summary |= {"events": int(response.event.sum()), "cutoff": cutoff, "left_out": subjects.cohort.left_out}
    if high is None or high.all() or not high.any():
        findings.notes.append(
            "the signature's cut-off is absent, or puts everyone in one group; --cutoff median splits this cohort"
        )

    covariates = subjects.covariates(plan.adjusters)
    if response.time is None:
        if plan.build and isinstance(outcome, Label):
            raise InputError("--build is for survival; for a label, repeat --covariates to make a ladder")
        diagnostic_study(
            findings,
            subjects,
            high,
            probability(link, subjects.scores, plan.prevalence) if isinstance(link, LogisticLink) else None,
        )
        if plan.comparators:
            compare_with(findings, subjects, subjects.covariates(plan.comparators))
        if plan.covariates:
            ladder(
                findings,
                subjects,
                {name: subjects.covariates(names) for name, names in plan.covariates.items()},
                plan.bootstraps,
                plan.seed,
                jobs,
            )
    else:
        if plan.comparators and horizon is None:
            raise InputError("comparators need a label, or a horizon")
        survival_study(findings, subjects, high, covariates, plan.build)
        if isinstance(link, SurvivalLink) and _calibrates(signature, outcome, horizon, findings.notes):
            survival_calibration(findings, subjects, link, horizon)

    if is_control.any():
        everyone = select_subjects(scored, outcome, plan.where)
        findings.notes += [f"with the controls, {note}" for note in everyone.cohort.notes if note not in findings.notes]
        arm = np.where(is_control[everyone.rows[everyone.cohort.data.first_samples]], "control", "treated")
        treatment_interaction(
            findings, everyone, pd.Series(arm, dtype=object, name="arm"), everyone.covariates(plan.adjusters)
        )
    elif plan.treatment:
        treatment_interaction(
            findings, subjects, subjects.covariates([f"factor({plan.treatment})"]).iloc[:, 0], covariates
        )
    _describe(findings, signature, stores, scored, subjects, high, plan)
    return findings


def _name(outcome: Outcome) -> str:
    if isinstance(outcome, Label):
        return f"{outcome.column} = {outcome.positive}"
    return outcome.time if outcome.horizon is None else f"{outcome.event} by {outcome.horizon:g}"


def _kind(scored: Scored, subjects: Subjects, notes: list[str]) -> dict[str, Any]:
    seen = int(scored.trained_on[subjects.rows].sum())
    kind = "apparent" if seen == len(subjects.rows) else "partly apparent" if seen else "validation"
    if seen:
        count = f"{'' if scored.overlap_is_exact else 'at least '}{seen} of these {len(subjects.rows)} samples"
        notes.insert(0, f"{count} trained the signature: the figures are {kind} and optimistic, not a validation")
    return {"kind": kind, "samples": len(subjects.rows), "training_samples": seen}


def _calibrates(signature: Signature, outcome: Outcome, horizon: float | None, notes: list[str]) -> bool:
    """The link predicts the training endpoint in its own unit. A column of another name may be neither."""
    trained = signature.training.get("outcome", {}).get("time")
    if trained is None or fold(trained) == fold(outcome.columns[0]):
        return True
    if horizon is None:
        notes.append(
            f"no calibration, since the signature predicts {trained}; give --horizon if this is that endpoint, in "
            "that unit"
        )
    else:
        notes.append(f"calibration compares this endpoint with predictions of {trained}")
    return horizon is not None


def _describe(
    findings: Findings,
    signature: Signature,
    stores: list[StoreLike],
    scored: Scored,
    subjects: Subjects,
    high: Array | None,
    plan: _Plan,
) -> None:
    """Who was studied, how they compare with the training cohort, and what else predicts their outcome."""
    cohort, response, tables = subjects.cohort, subjects.response, findings.tables
    group = np.where(response.event, "cases", "controls")
    if response.time is not None:
        group = np.full(len(response), "all") if high is None else np.where(high, "high", "low")
    tables["flow"], tables["characteristics"] = cohort.flow, characteristics(cohort.clinical, group)
    tables["heat_map"] = heat_map(signature, subjects)
    if high is not None and (spectra := mean_spectra(signature, stores, scored, subjects, high)) is not None:
        tables["mean_spectra"] = spectra
    if quantiles := signature.score_quantiles:
        shares = np.linspace(0, 1, len(quantiles))
        tables["shift"] = pd.DataFrame(
            {"quantile": shares, "training": quantiles, "this_cohort": np.quantile(subjects.scores, shares)}
        )
        findings.summary["shift"] = check_shift(signature, percentiles(signature, subjects.scores), findings.notes)
    findings.summary["confounding"], warnings = confounding(cohort, plan.confounders, plan.seed)
    findings.notes += warnings
    if len(stores) > 1:
        label, rows = cohort.clinical["cohort"], []
        for name, who in label.groupby(label, sort=False).indices.items():
            scores, part = subjects.scores[who], response.take(who)
            accuracy = (
                delong_auc(scores, part.event)
                if part.time is None and 0 < part.event.sum() < len(who)
                else harrell_c(scores, part)
            )
            metric = "auc" if part.time is None else "c_index"
            low, top = accuracy.share_interval
            rows.append(
                {
                    "cohort": name,
                    "patients": len(who),
                    "events": int(part.event.sum()),
                    metric: accuracy.value,
                    "low": low,
                    "high": top,
                }
            )
        tables["cohorts"], findings.summary["cohorts"] = pd.DataFrame(rows), rows
