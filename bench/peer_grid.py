"""MALDIquant's feature tables over a grid of settings, kept on disk between runs."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from locations import WORK


def maldiquant_tables(
    spectra: Path, name: str, mz_range: tuple[float, float], points_per_width: float
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each setting's name, and its values by file and m/z."""
    folder = WORK / f"{name}-maldiquant"
    if not (folder / "done").exists():
        script = Path(__file__).with_name("maldiquant_grid.R")
        subprocess.run(["Rscript", script, spectra, folder, *map(str, (*mz_range, points_per_width))], check=True)
        (folder / "done").touch()
    for path in sorted(folder.glob("*.csv")):
        yield path.stem, pd.read_csv(path, index_col="file").rename(columns=float)
