"""The command that tests every feature."""

from typing import Annotated

from typer import Option

import msengine

from . import options as opt
from .console import report
from .wording import table_lines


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
