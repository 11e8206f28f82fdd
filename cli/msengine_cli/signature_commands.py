"""Commands that test features, and learn and apply signatures."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import msengine

from . import options as opt
from .console import progress_bar, report
from .wording import fit_lines, table_lines


def screen(
    store: opt.Store,
    output: opt.OptionalOutput = None,
    time: opt.Time = None,
    event: opt.Event = None,
    horizon: opt.Horizon = None,
    label: opt.Label = None,
    positive: opt.Positive = None,
    negative: opt.Negative = None,
    where: opt.Where = None,
    covariates: opt.Covariates = None,
    test: Annotated[str | None, Option(help="cox; for a label logistic (the default), wilcoxon or t.")] = None,
    ties: Annotated[str, Option(help="efron or breslow.")] = "efron",
    samples: opt.Samples = None,
    columns: opt.Columns = None,
    jobs: opt.Jobs = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Test every feature against an outcome."""
    outcome = opt.outcome_from(time, event, horizon, label, positive, negative)
    opt.check_outputs(output, None, force, [store, samples])
    sheet = opt.sheet_from(samples, columns)
    table = msengine.screen(
        store, outcome, test=test, ties=ties, covariates=covariates or (), samples=sheet, where=where or (), jobs=jobs
    )
    if output:
        msengine.write_table(table, output, force)
    summary = table.attrs | {
        "features": len(table),
        "significant": int((table["q"] < 0.05).sum()),
        "status": table["status"].value_counts().to_dict(),
        "top": table.head(10).drop(columns=["mz", "mz_low", "mz_high"], errors="ignore").to_dict("records"),
    }
    untested = "".join(f"; {count} {status}" for status, count in summary["status"].items() if status != "ok")
    headline = f"{summary['significant']} of {len(table)} features at q < 0.05"
    headline += f" ({summary['test']}, {summary['samples']} samples){untested}"
    report(
        summary,
        [headline, *table_lines(summary["top"]), *[f"Wrote {output}"] * bool(output)],
        summary["notes"],
        as_json,
    )


def fit(
    model: Annotated[str, Argument(metavar="cox|wfccm|logistic", help="cox for survival, the others for a label.")],
    store: opt.Store,
    output: opt.Output,
    time: opt.Time = None,
    event: opt.Event = None,
    horizon: opt.Horizon = None,
    label: opt.Label = None,
    positive: opt.Positive = None,
    negative: opt.Negative = None,
    where: opt.Where = None,
    covariates: opt.Covariates = None,
    fdr: Annotated[float | None, Option(help="Keep the features with q below this. [default: 0.05]")] = None,
    top: Annotated[int | None, Option(metavar="K", min=1, help="Keep the K best features.")] = None,
    features: Annotated[
        str | None, Option(metavar="NAME,...|TABLE", help="Names, m/z values, or the panel erlotinib or nodule.")
    ] = None,
    scale: Annotated[str, Option(help="sd, or none as in the papers.")] = "sd",
    wald: Annotated[str, Option(help="Cox weights: z or z2.")] = "z",
    cv: Annotated[str | None, Option(metavar="kfold|loo", help="loo leaves out one patient at a time.")] = None,
    batch: Annotated[str | None, Option(metavar="COL", help="Leave out one value of this column at a time.")] = None,
    folds: Annotated[int, Option(min=2, help="Folds of cross-validation.")] = 5,
    repeats: Annotated[int, Option(min=1, help="Rounds of cross-validation.")] = 10,
    shuffles: Annotated[int, Option(min=0, help="Rounds on shuffled outcomes.")] = 100,
    confounders: opt.Confounders = "",
    page: opt.Report = None,
    reference: opt.Reference = None,
    samples: opt.Samples = None,
    columns: opt.Columns = None,
    seed: opt.Seed = 0,
    jobs: opt.Jobs = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Learn a signature, and cross-validate the whole procedure."""
    outcome = opt.outcome_from(time, event, horizon, label, positive, negative)
    opt.check_outputs(output, page, force, [store, samples, features])
    result = msengine.fit(
        model.lower(),
        store,
        outcome,
        fdr=fdr,
        top=top,
        features=features,
        covariates=covariates or (),
        confounders=confounders,
        scale=scale,
        wald=wald,
        samples=opt.sheet_from(samples, columns),
        where=where or (),
        reference=reference,
        resampling=msengine.Resampling(folds, repeats, shuffles, seed, cv or ("batch" if batch else "kfold"), batch),
        jobs=jobs,
    )
    written = output if result.signature else None
    if written:
        result.save(written, force)
    if page:
        result.write_report(page, force)
    summary = result.summary | {"output": written and str(written)}
    report(summary, fit_lines(summary), result.summary["notes"], as_json, written, page)
    if not written:
        raise msengine.InputError("no feature was selected, so no signature was written")


def score(
    signature: Annotated[Path, Argument(metavar="SIGNATURE")],
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Spectra, a store or a table.")],
    output: opt.OptionalOutput = None,
    samples: opt.Samples = None,
    columns: opt.Columns = None,
    sample: Annotated[
        str | None, Option(metavar="NAME", help="All the spectra are replicates of this one sample.")
    ] = None,
    times: Annotated[str, Option(metavar="T,T,...", help="Times to give survival at, in the training unit.")] = "",
    prevalence: opt.Prevalence = None,
    page: opt.Report = None,
    reference: opt.Reference = None,
    strict: opt.Strict = False,
    jobs: opt.Jobs = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Score new patients with a frozen signature."""
    opt.check_outputs(output, page, force, [signature, samples, *inputs])
    with progress_bar("Scoring") as progress:
        table = msengine.score(
            signature,
            inputs,
            samples=opt.sheet_from(samples, columns),
            one_sample=sample,
            times=opt.numbers_from(times, "--times"),
            prevalence=prevalence,
            reference=reference,
            report=page,
            force=force,
            jobs=jobs,
            progress=progress,
        )
    if output:
        msengine.write_table(table, output, force)
    withheld = int((table["status"] != "ok").sum())
    summary = table.attrs | {"scored": len(table) - withheld, "withheld": withheld, "samples": table.to_dict("records")}
    idle = [
        name for name in ("features_filled", "spectra_rejected", "reason") if name in table and not table[name].any()
    ]
    shown = table.drop(columns=idle).to_dict("records")
    lines = [f"{summary['scored']} scored, {withheld} withheld", *table_lines(shown, 15 if output else len(shown))]
    report(summary, lines, summary["notes"], as_json, output, page)
    if strict and (withheld or (summary["reference"] or {}).get("failed")):
        raise msengine.InputError(f"{withheld} samples were withheld" if withheld else "reference samples failed")
