"""The command that learns a signature."""

from typing import Annotated

from typer import Argument, Option

import msengine

from . import options as opt
from .console import report
from .wording import fit_lines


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
