"""Scoring new patients. A row depends only on the signature and that sample's own data."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from .cohort import read_samples, rows_where
from .errors import InputError, listing
from .matrix import FeatureMatrix
from .models import risk
from .outcomes import folded_text
from .output import PathLike
from .readers.feature_table import names_a_feature, read_feature_tables
from .readers.sheet import SheetLike
from .run_checks import check_references, check_shift
from .signature import LogisticLink, Signature, SurvivalLink, read_signature
from .spectra.batch import Progress
from .spectra.methods import median_level
from .spectra.process import Inputs, as_paths, extract
from .store import is_store, read_store


def score(
    signature: PathLike | Signature,
    inputs: Inputs | FeatureMatrix | pd.DataFrame,
    *,
    samples: SheetLike | None = None,
    one_sample: str | None = None,
    times: Sequence[float] | None = None,
    prevalence: float | None = None,
    reference: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """A row a sample, from spectra, a store or a table. `attrs` holds notes and the checks on the run.

    `one_sample` takes all the spectra as replicates of one sample with that name. `reference` is a
    condition that marks the run's reference samples, where the sheet has no role column for it.
    """
    frozen = read_signature(signature)
    if (times and not isinstance(frozen.link, SurvivalLink)) or (
        prevalence is not None and not isinstance(frozen.link, LogisticLink)
    ):
        raise InputError("--times needs a survival signature, and --prevalence a diagnostic one")
    if one_sample is not None and samples is not None:
        raise InputError("give a sample sheet or one sample's name, not both")
    source = _stored_input(frozen, inputs)
    if source is None:
        assert frozen.recipe is not None
        source = extract(
            cast(Inputs, inputs), frozen.recipe, samples=samples, one_sample=one_sample, jobs=jobs, progress=progress
        )
        matrix, notes = source.by_sample(), source.notes
    elif one_sample is not None:
        raise InputError("one sample's name applies to raw spectra only")
    else:
        matrix, notes = read_samples(source, samples)
        notes = (source.notes if source.scale_id is None else []) + notes
    _check_scale(frozen, matrix)

    values = term_values(frozen, matrix)
    rejections = _rejections(source, matrix)
    reasons = _reasons_to_withhold(frozen, values, rejections, passed_qc=source.level == "spectrum")
    scores = np.where(reasons == "", frozen.linear_score(values), np.nan)
    table = pd.DataFrame({"sample": matrix.rows["sample"], "score": scores})
    if frozen.score_quantiles:
        table["percentile"] = np.interp(
            scores, frozen.score_quantiles, np.linspace(0, 100, len(frozen.score_quantiles))
        )
    table["group"] = None
    if frozen.cutoff is not None:
        table.loc[reasons == "", "group"] = np.where(scores > frozen.cutoff, "high", "low")[reasons == ""]
    table = table.assign(**_risks(frozen, scores, times, prevalence, notes))
    table["status"], table["reason"] = (
        np.where(reasons == "", "ok", "withheld"),
        [reason or None for reason in reasons],
    )
    table["features_filled"] = np.where(reasons == "", np.isnan(values).sum(axis=1), 0)
    if source.level == "spectrum":
        table[["spectra", "spectra_rejected"]] = matrix.rows[["spectra", "spectra_rejected"]]
        rejected = source.rows[source.rows["status"] != "ok"]
        if len(rejected):
            causes = rejected["file"] + " (" + rejected["reason"] + ")"
            notes.append(f"{len(rejected)} spectra were rejected: {listing(causes, 4)}")
    if frozen.training.get("near_chance"):
        notes.append("this signature was near chance in cross-validation, so its groups and risks say little")
    is_reference = rows_where(matrix, reference) if reference else reference_rows(matrix)
    checks = {
        "reference": check_references(frozen, table[is_reference], notes),
        "shift": check_shift(frozen, table[~is_reference], notes),
    }
    table.attrs = {"notes": notes, **checks}
    return table


def _stored_input(signature: Signature, inputs: Inputs | FeatureMatrix | pd.DataFrame) -> FeatureMatrix | None:
    """The input as a matrix, or None where it is raw spectra."""
    if isinstance(inputs, FeatureMatrix):
        return inputs
    if isinstance(inputs, pd.DataFrame):
        return read_feature_tables([inputs], wanted=signature.features)
    paths = as_paths(inputs)
    if any(is_store(path) for path in paths[:2]):
        if len(paths) > 1:
            raise InputError("score one store at a time")
        return read_store(paths[0])
    if signature.recipe is not None and not names_a_feature(paths[0], signature.features):
        return None
    if paths[0].is_dir():
        raise InputError(f"{paths[0]} is a folder, but this signature was fitted on a table and cannot score spectra")
    return read_feature_tables(paths, wanted=signature.features)


def _check_scale(signature: Signature, matrix: FeatureMatrix) -> None:
    if matrix.scale_id is not None and signature.scale_id is not None and matrix.scale_id != signature.scale_id:
        raise InputError(
            "the store was made with another Recipe, so its features are not this signature's; "
            "score the raw files, or process them with --like SIGNATURE"
        )


def term_values(signature: Signature, matrix: FeatureMatrix) -> Array:
    """Samples by terms. A feature that the matrix lacks altogether is an error, not a missing value."""
    columns = pd.Index(matrix.feature_names).get_indexer(signature.features)
    if absent := [name for name, column in zip(signature.features, columns, strict=True) if column < 0]:
        raise InputError(f"the input lacks {len(absent)} of the signature's {len(columns)} features: {listing(absent)}")
    return matrix.values[:, columns]


def departures(signature: Signature, values: Array) -> Array:
    """For each sample, the median over the terms of its distance from the training mean, in SDs."""
    mean, sd = np.array([(term.mean, term.sd) for term in signature.terms], np.float64).T
    return median_level(np.abs(values - mean) / sd)


def reference_rows(matrix: FeatureMatrix) -> Array:
    if "role" not in matrix.rows:
        return np.zeros(len(matrix.rows), bool)
    return folded_text(matrix.rows["role"]).isin(("reference", "qc")).to_numpy()


def _rejections(source: FeatureMatrix, matrix: FeatureMatrix) -> list[str]:
    """For a sample whose spectra were all rejected, why."""
    if source.level != "spectrum":
        return [""] * len(matrix.rows)
    empty = matrix.rows["sample"][matrix.rows["spectra"] == 0]
    rows = source.rows[source.rows["sample"].isin(empty)]
    reasons = {name: "; ".join(dict.fromkeys(group)) for name, group in rows.groupby("sample")["reason"]}
    return [reasons.get(name, "") for name in matrix.rows["sample"]]


def _reasons_to_withhold(signature: Signature, values: Array, rejections: list[str], passed_qc: bool) -> Array:
    """Where spectra have `passed_qc`, a far value is a strong signal; in a table it may be another unit."""
    missing, reasons = np.isnan(values), np.array(rejections, object)
    influence = np.array([abs(term.weight) * (term.sd or term.scale) / term.scale for term in signature.terms])
    missing_share = (missing * influence).sum(axis=1) / max(influence.sum(), 1e-300)
    no_fill = np.array([term.fill is None for term in signature.terms])
    departure = departures(signature, values)
    for row in np.flatnonzero(reasons == ""):
        if missing[row].all():
            reasons[row] = "no usable data"
        elif missing_share[row] > signature.max_missing_weight or (missing[row] & no_fill).any():
            names = np.array(signature.features)[missing[row]]
            reasons[row] = f"too much is missing: {len(names)} of {len(no_fill)} features ({listing(names, 3)})"
        elif not passed_qc and signature.max_departure and departure[row] > signature.max_departure:
            reasons[row] = (
                f"unlike the training material: its values typically lie {departure[row]:.0f} SDs "
                f"from the training means (limit {signature.max_departure:g})"
            )
    return reasons


def _risks(
    signature: Signature, scores: Array, times: Sequence[float] | None, prevalence: float | None, notes: list[str]
) -> dict[str, Any]:
    link = signature.link
    if isinstance(link, LogisticLink):
        assumed = link.prevalence if prevalence is None else prevalence
        return {"probability": risk.probability(link, scores, prevalence), "prevalence": assumed}
    if link is None:
        return {}
    end = link.times[-1]
    chosen = times or dict.fromkeys(float(f"{share * end:.1g}") for share in (0.1, 0.25, 0.5))
    if late := [f"{time:g}" for time in chosen if time > end]:
        notes.append(f"the training follow-up ends at {end:g}, so survival at {listing(late)} is left blank")
    median = risk.median_survival(link, scores)
    if unreached := np.count_nonzero(np.isnan(median) & ~np.isnan(scores)):
        notes.append(f"median survival is blank for {unreached} samples: it lies beyond the follow-up of {end:g}")
    return {f"survival_{time:g}": risk.survival_at(link, scores, time) for time in chosen} | {"median_survival": median}
