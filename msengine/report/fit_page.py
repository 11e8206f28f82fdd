"""The report of `fit`."""

import msgspec
import pandas as pd

from ..fitting import Fit
from ..output import PathLike
from ..validation.fit_tables import fit_tables
from . import study_figures as draw
from .cohort_section import add_cohort
from .document import Document
from .methods_text import closing_text, recipe_text, resampling_text, training_text


def write_fit_page(fit: Fit, path: PathLike, force: bool) -> None:
    summary, tables, settings = fit.summary, fit_tables(fit.cohort, fit.validated), fit.summary["settings"]
    key, metric = ("c_index", "C-index") if summary["model"] == "cox" else ("auc", "AUC")
    validated, apparent = summary["cross_validated"][key], summary["apparent"][key]
    page = Document(f"Fit of a {summary['model']} signature to {summary['store']}")
    if fit.signature is None:
        page.text("No feature was selected, so there is no signature.", "banner")
    elif summary["near_chance"]:
        page.text("The accuracy is near chance, or no better than on shuffled outcomes.", "banner")
    tiles = {
        f"cross-validated {metric}": validated,
        f"apparent {metric} (optimistic)": apparent,
        "permutation p": summary["permutation_p"],
    }
    tiles |= {
        "covariates alone": summary.get("covariates_alone"),
        "features": len(summary["features"]),
        "patients": summary["patients"],
    }
    page.add("tiles", tiles=tiles)
    page.add("notes", notes=summary["notes"])

    page.heading("Accuracy")
    page.text(f"By {resampling_text(summary['cross_validated'], settings['batch'])}.")
    if len(fit.shuffled):
        caption = "What the whole procedure gives on shuffled outcomes, and on the real ones."
        page.figure("accuracy", caption, (4.6, 4.2), draw.draw_accuracy, fit.shuffled, validated, apparent, metric)
        page.data("shuffled", pd.DataFrame({key: fit.shuffled}))
    if "roc" in tables:
        page.figure(
            "roc",
            "ROC curve of the out-of-fold predictions of the first round.",
            draw.SQUARE,
            draw.draw_roc,
            tables["roc"],
        )
        page.data("roc", tables["roc"])
    if "kaplan_meier" in tables:
        caption = (
            "Survival by the group that each patient got while held out, in the first round. Folds that selected "
            "nothing give none."
        )
        page.figure(
            "kaplan_meier",
            caption,
            (5.6, 4.2),
            draw.draw_kaplan_meier,
            tables["kaplan_meier"],
            summary["outcome"]["time"],
            "",
        )
        page.data("kaplan_meier", tables["kaplan_meier"])
    page.data("folds", tables["folds"])

    page.heading("Features")
    features = fit.features.sort_values("p")
    if fit.signature:
        terms = pd.DataFrame(
            [
                {"feature": t.label, "weight": t.weight, "center": t.center, "scale": t.scale}
                for t in fit.signature.terms
            ]
        )
        caption = (
            "The terms, with their tests and the share of folds that chose them. The cut-off is "
            f"{summary['cutoff']:.4g}."
        )
        page.table("terms", terms.merge(features.drop(columns="selected"), how="left").sort_values("p"), caption)
    else:
        page.table("candidates", features.dropna().head(10), "The nearest candidates.")
    page.data("all_features", features)

    page.heading("Patients")
    add_cohort(page, fit.cohort.flow, tables["characteristics"], summary["confounding"])
    page.heading("Methods")
    recipe = fit.cohort.matrix.recipe
    page.text(recipe_text(recipe) + training_text(summary["model"], summary) + closing_text(settings["seed"]))
    facts = {name: summary[name] for name in ("store", "cohort_fingerprint", "outcome", "model")} | settings
    page.provenance(
        facts | {"recipe": recipe and recipe.id, "recipe settings": recipe and msgspec.to_builtins(recipe.settings)}
    )
    page.write(path, force)
