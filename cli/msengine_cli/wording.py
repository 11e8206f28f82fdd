"""Summaries as lines for people."""

from collections.abc import Iterator, Sequence
from typing import Any

from msengine.errors import listing
from msengine.number_format import shown

_MOST_ROWS = 15


def _cell(value: Any) -> str:
    return shown(value, "-")


def table_lines(records: Sequence[dict[str, Any]], most: int = _MOST_ROWS) -> Iterator[str]:
    rows = [list(records[0]), *([_cell(value) for value in record.values()] for record in records[:most])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
    if len(records) > most:
        yield f"  ... and {len(records) - most} more"


def recipe_lines(summary: dict[str, Any]) -> Iterator[str]:
    if recipe := summary["recipe"]:
        (low, high), (first, last), settings = recipe["range"], recipe["resolution"], recipe["settings"]
        yield (
            f"Recipe {summary['scale_id']}: m/z {low:g} to {high:g}, resolution {first} to {last}, "
            f"{recipe['reference_peaks']} reference peaks"
        )
        yield "  " + ", ".join(
            f"{key} {settings[key]}" for key in ("smoothing", "baseline", "normalisation", "measure", "transform")
        )


def store_lines(summary: dict[str, Any]) -> Iterator[str]:
    spectra = f"{summary['spectra']} spectra ({summary['rejected']} rejected), " if "spectra" in summary else ""
    empty = summary["samples"] - summary["usable_samples"]
    without = f" ({empty} without data)" if empty else ""
    yield f"{spectra}{summary['samples']} samples{without}, {summary['features']} features"
    if summary["missing_share"] and summary["usable_samples"]:
        yield f"Missing values: {summary['missing_share']:.1%}"
    yield from recipe_lines(summary)
    yield f"Columns: {listing(summary['columns'], 20)}"
    if summary.get("rejected"):
        yield "Rejected (all are listed by `export --what samples --level spectrum`):"
        yield from table_lines(summary["rejections"])


def accuracy_lines(training: dict[str, Any]) -> Iterator[str]:
    from msengine.report.methods_text import resampling_text

    validated, shuffled = training["cross_validated"], training["shuffled"]
    key, name = ("auc", "AUC") if "auc" in validated else ("c_index", "C-index")
    plan = resampling_text(validated, training["settings"]["batch"])
    yield f"Cross-validated {name}: {validated[key]:.3f}  ({plan}; selection redone in each fold)"
    if shuffled:
        yield "  Shuffled outcomes give {low:.2f} to {high:.2f} (95% of {shuffles} shuffles)".format(**shuffled)
        yield f"  Permutation p for the whole procedure: {training['permutation_p']:.3g}"
    if "covariates_alone" in training:
        yield f"  The covariates alone, cross-validated: {training['covariates_alone']:.3f}"
    yield f"  Apparent {name}, on the training data and so optimistic: {training['apparent'][key]:.3f}"
    if key == "auc":
        yield "  Cross-validated sensitivity {sensitivity:.2f}, specificity {specificity:.2f}".format(**validated)
    if empty := validated["folds_without_features"]:
        yield f"  {empty} of {validated['folds'] * validated['repeats']} folds selected nothing, and count as 0.5"
    if training["near_chance"]:
        yield "This is near chance, or no better than the shuffles: there is no evidence that the features help."
    counted = "cases" if key == "auc" else "events"
    yield f"Trained on {training['samples']} samples of {training['patients']} patients ({training[counted]} {counted})"


def fit_lines(summary: dict[str, Any]) -> Iterator[str]:
    yield from accuracy_lines(summary)
    for found in summary["confounding"]:
        yield "{column} alone, cross-validated: {cross_validated:.2f} (p = {p:.2g})".format(**found)
    if summary["features"]:
        yield f"Features ({len(summary['features'])}): {listing(summary['features'], 12)}"
        yield f"Cut-off {summary['cutoff']:.4g}; risks are shrunk by {summary['shrinkage']:.2f} (1 is no shrinkage)"
    elif summary["candidates"]:
        yield "No feature was selected. The nearest candidates:"
        yield from table_lines(summary["candidates"])


def signature_lines(summary: dict[str, Any]) -> Iterator[str]:
    yield f"{summary['model']} signature of {len(summary['features'])} features, cut-off {_cell(summary['cutoff'])}"
    if summary["description"]:
        yield summary["description"]
    if "msengine" in summary["training"]:
        yield from accuracy_lines(summary["training"])
    yield from recipe_lines(summary)
    yield from table_lines(summary["terms"])
