"""Time and peak memory of `import` and `qc` on an Olink run the size of a biobank.

python bench/long_import.py [--samples 18868] [--assays 2923] [--formats csv,gz,zip,parquet,wide]
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from isal import igzip
from pyarrow import csv, parquet

from locations import WORK

PLATE = 88
PANELS = np.array(
    [f"{area}{part}" for area in ("Cardiometabolic", "Inflammation", "Neurology", "Oncology") for part in ("", "_II")]
)


def plates(samples, assays):
    for plate, first in enumerate(range(0, samples, PLATE)):
        rng = np.random.default_rng(plate)
        yield (
            plate,
            first,
            rng.normal(0, 1, (min(PLATE, samples - first), assays)).round(4),
            rng.normal(-1.5, 0.2, assays).round(4),
        )


def long_tables(samples, assays):
    """Every column of an Explore 3072 export, a plate at a time."""
    numbers = range(assays)
    of_assay = {
        "OlinkID": [f"OID{20000 + j}" for j in numbers],
        "UniProt": [f"P{10000 + j}" for j in numbers],
        "Assay": [f"PROT{j}" for j in numbers],
        "MissingFreq": np.linspace(0, 0.5, assays).round(4),
        "Panel": PANELS[np.arange(assays) * len(PANELS) // assays],
    }
    for plate, first, npx, lod in plates(samples, assays):
        row, column = np.indices(npx.shape).reshape(2, -1)
        same = {"Panel_Lot_Nr": "B04405", "PlateID": f"Plate_{plate}", "QC_Warning": "PASS"}
        last = {
            "Normalization": "Intensity",
            "Assay_Warning": "PASS",
            "Sample_Type": "SAMPLE",
            "ExploreVersion": "1.7.0",
        }
        yield pa.table(
            {"SampleID": pa.array([f"S{1000000 + first + i}" for i in range(len(npx))]).take(row), "Index": row + 1}
            | {name: pa.array(cells).take(column) for name, cells in of_assay.items()}
            | {name: pa.repeat(text, npx.size) for name, text in same.items()}
            | {"LOD": lod[column], "NPX": npx.ravel()}
            | {name: pa.repeat(text, npx.size) for name, text in last.items()}
        )


def wide_tables(samples, assays):
    for _, first, npx, _ in plates(samples, assays):
        yield pa.table({"eid": 1000000 + first + np.arange(len(npx))} | {f"prot{j}": v for j, v in enumerate(npx.T)})


def write_text(tables, file):
    for number, table in enumerate(tables):
        text = io.BytesIO()
        csv.write_csv(table, text, csv.WriteOptions(include_header=number == 0, delimiter=";", quoting_style="none"))
        file.write(text.getbuffer())


def write(kind, folder, samples, assays):
    path = folder / {"gz": "npx.csv.gz", "wide": "wide.csv"}.get(kind, f"npx.{kind}")
    tables = (wide_tables if kind == "wide" else long_tables)(samples, assays)
    if kind == "parquet":
        with parquet.ParquetWriter(path, next(long_tables(1, assays)).schema) as writer:
            for table in tables:
                writer.write_table(table)
    elif kind == "zip":
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("npx.csv", "w", force_zip64=True) as file,
        ):
            write_text(tables, file)
    else:
        with igzip.open(path, "wb") if kind == "gz" else path.open("wb") as file:
            write_text(tables, file)
    return path


def measure(label, *arguments):
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "msengine_cli", *map(str, arguments), "--force"], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.0f} s ({cpu:.0f} s of CPU), peak {usage.ru_maxrss / 2**20:.2f} GB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=18868)
    parser.add_argument("--assays", type=int, default=2923)
    parser.add_argument("--formats", default="csv,gz,zip,parquet,wide")
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        for kind in options.formats.split(","):
            path = write(kind, folder, options.samples, options.assays)
            measure(f"import {path.name}, {path.stat().st_size / 1e9:.2f} GB", "import", path, "-o", folder / "a.h5")
            path.unlink()
        measure("qc", "qc", folder / "a.h5", "-o", folder / "qc.html")


if __name__ == "__main__":
    main()
