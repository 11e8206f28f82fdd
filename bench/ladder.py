"""The bootstrap ladder against rms::validate, with the same 1,000 resamples, in process and on every core.

    python bench/ladder.py

Needs R with rms.
"""

import subprocess
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from locations import WORK
from msengine.covariates import Design
from msengine.outcomes import Response
from msengine.stats.regression import fit_regression
from msengine.validation.ladder import mean_optimism

RUNGS = ["age", "pack_years", "size", "shape", "f0"]


def compare(patients: int) -> None:
    rng = np.random.default_rng(patients)
    table = pd.DataFrame(rng.normal(size=(patients, 4)), columns=["age", "pack_years", "size", "f0"])
    table["shape"] = rng.choice(["smooth", "lobulated", "spiculated"], patients)
    table["case"] = 1 * (rng.logistic(size=patients) < table.iloc[:, :4] @ [0.3, 0.3, 0.8, 0.6])
    WORK.mkdir(exist_ok=True)
    table.to_csv(WORK / "ladder.csv", index=False)
    command = ["Rscript", Path(__file__).with_name("ladder_rms.R"), WORK / "ladder.csv", WORK / "resamples.csv"]
    peer_seconds, *peer = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
    resamples = np.ascontiguousarray(pd.read_csv(WORK / "resamples.csv"), float)

    def ours() -> np.ndarray:
        case = Response(table["case"].to_numpy() == 1)
        models = [fit_regression(Design.of(table[RUNGS[:count]]).values, case) for count in (2, 4, 5)]
        return mean_optimism(models, np.array_split(resamples, 20), None)

    difference, seconds = np.abs(ours() - peer).max(), np.median(timeit.repeat(ours, number=1, repeat=5))
    print(
        f"{patients} patients: {seconds:.2f} s against {peer_seconds:.2f} s, {peer_seconds / seconds:.1f} times "
        "as fast; "
        f"the corrected AUCs differ by at most {difference:.5f}"
    )


if __name__ == "__main__":
    for size in (100, 270, 3000):
        compare(size)
