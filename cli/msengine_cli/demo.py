"""Simulated studies, and the demonstration that runs the main job on one."""

import contextlib
import io
import json
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import msengine

from . import options as opt
from .console import report

_MARKER = ".msengine-demo"
_OPTIONS_OF_KIND = {
    "spectra": {"patients", "replicates", "held_out", "peaks", "days", "points", "resolution"},
    "biobank": {"patients", "proteins", "cases", "parquet"},
    "pairs": {"patients", "proteins"},
    "small": {"proteins"},
}


def simulate(
    folder: Annotated[Path, Argument(metavar="DIR")],
    kind: Annotated[
        str,
        Option(
            metavar="spectra|biobank|pairs|small",
            help="Serum spectra, an Olink cohort, tumour and normal pairs, or a small table of three classes.",
        ),
    ] = "spectra",
    patients: Annotated[
        int | None, Option("--patients", "--people", min=1, help="In all. [default: 60; biobank 1500; pairs 40]")
    ] = None,
    replicates: Annotated[int | None, Option(min=1, help="Spectra a patient. [default: 3]")] = None,
    held_out: Annotated[int | None, Option(min=0, help="Patients whose spectra go to DIR/new, for scoring.")] = None,
    peaks: Annotated[int | None, Option(help="Peaks in the serum. [default: 140]")] = None,
    days: Annotated[int | None, Option(min=1, help="Days of measuring spectra. [default: 3]")] = None,
    points: Annotated[int | None, Option(min=2000, max=5_000_000, help="Points a spectrum. [default: 30000]")] = None,
    resolution: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", min=10, help="At m/z 3,000 and 20,000. [default: 600 500]"),
    ] = None,
    proteins: Annotated[int | None, Option(help="[default: biobank 80; pairs 300; small 330]")] = None,
    cases: Annotated[
        int | None, Option(help="The biobank's cases within six years. [default: 8%, at most 200]")
    ] = None,
    parquet: Annotated[bool, Option("--parquet", help="Write the biobank as Parquet: best for large ones.")] = False,
    seed: opt.Seed = 0,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Write a simulated study, with its truth."""
    from msengine import simulate as simulator

    if kind not in _OPTIONS_OF_KIND:
        raise typer.BadParameter(f"--kind is one of {', '.join(_OPTIONS_OF_KIND)}")
    options = {"patients": patients, "replicates": replicates, "held_out": held_out, "peaks": peaks, "days": days}
    sizes = options | {"points": points, "resolution": resolution, "proteins": proteins, "cases": cases}
    given: dict[str, Any] = {k: v for k, v in (sizes | {"parquet": parquet or None}).items() if v is not None}
    if stray := sorted(set(given) - _OPTIONS_OF_KIND[kind]):
        raise typer.BadParameter(f"--{stray[0].replace('_', '-')} does not apply to --kind {kind}")
    summary: dict[str, Any] = {"output": str(folder), "simulated": True, "kind": kind}
    if kind == "spectra":
        instrument = simulator.Instrument(**{key: given.pop(key) for key in ("points", "resolution") if key in given})
        given.pop("held_out", None)
        study = simulator.make_study(**given, instrument=instrument, seed=seed)
        simulator.simulate(folder, study, held_out=held_out or 0, force=force)
        summary |= {"patients": len(study.patients), "spectra": len(study.sheet), "peaks": len(study.peaks)}
        line = "Wrote {spectra} simulated spectra of {patients} patients, and their truth, to {output}"
        report(summary, [line.format(**summary)], [], as_json)
        return
    if kind == "biobank":
        counts = {"people" if key == "patients" else key: value for key, value in given.items() if key != "parquet"}
        files = simulator.simulate_biobank(folder, **counts, seed=seed, parquet=parquet, force=force)
    else:
        write = simulator.simulate_pairs if kind == "pairs" else simulator.simulate_small
        files = write(folder, **given, seed=seed, force=force)
    report(summary | {"files": files}, [f"Wrote simulated data to {folder}: {', '.join(files)}"], [], as_json)


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("msengine-demo"),
    seed: opt.Seed = 0,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Simulate a study, process it, fit both models, then score and validate on unseen patients."""
    from .main import main

    rerun = (folder / _MARKER).exists()
    if not (force or rerun) and folder.exists() and any(folder.iterdir()):
        raise msengine.InputError(f"{folder} is not empty; name another folder, or use --force")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    store, cox, wfccm = folder / "study.h5", folder / "survival.json", folder / "diagnosis.json"
    later, sheet = folder / "later.h5", ["--samples", folder / "new_samples.csv"]
    patient = [*(folder / f"new/S140_{replicate}.txt" for replicate in (1, 2, 3)), "--sample", "S140"]
    survival, diagnosis = (
        ["--time", "os_months", "--event", "os_event"],
        ["--label", "diagnosis", "--positive", "cancer"],
    )
    steps: list[list[object]] = [
        ["simulate", folder, "--patients", 140, "--held-out", 60, "--seed", seed],
        ["process", folder / "spectra", "--samples", folder / "samples.csv", "-o", store],
        ["qc", store, "-o", folder / "qc.html"],
        ["fit", "cox", store, *survival, "-o", cox, "--report", folder / "fit_survival.html"],
        ["fit", "wfccm", store, *diagnosis, "-o", wfccm, "--report", folder / "fit_diagnosis.html"],
        ["score", wfccm, folder / "new", *sheet, "-o", folder / "scores.csv"],
        ["score", cox, *patient, "--times", "6,12,24", "--report", folder / "patient.html"],
        ["process", folder / "new", *sheet, "--like", store, "-o", later],
        ["validate", cox, later, *survival, "--covariates", "age", "--report", folder / "validate_survival.html"],
        ["validate", wfccm, later, *diagnosis, "--covariates", "age", "--report", folder / "validate_diagnosis.html"],
    ]
    narration, results = sys.stderr if as_json else sys.stdout, []
    print("These data are simulated: no figure below says anything about real patients.", file=narration)
    for step in steps:
        arguments = [str(word) for word in step] + ["--force"]
        print(f"\n$ {shlex.join(['msengine', *arguments])}", file=narration, flush=True)
        with contextlib.redirect_stdout(io.StringIO() if as_json else sys.stdout) as printed:
            if status := main(arguments + ["--json"] * as_json):
                raise typer.Exit(status)
        if isinstance(printed, io.StringIO) and as_json:
            results.append({"command": shlex.join(["msengine", *arguments]), "summary": json.loads(printed.getvalue())})
    closing = f"\nEverything is in {folder}: open its .html reports. The simulated truth is in truth_*.csv."
    report({"simulated": True, "output": str(folder), "steps": results}, [closing], [], as_json)
