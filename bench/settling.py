"""Do the bins settle as a cohort grows? One simulated study, processed at five sizes.

python bench/settling.py
"""

import numpy as np

import msengine
from locations import WORK
from msengine.simulate import Instrument, make_study, simulate
from msengine.simulate.truth import accuracy


def main() -> None:
    folder = WORK / "settling"
    study = make_study(3000, 1, instrument=Instrument(shape="split", tail=0.3), seed=200)
    if not (folder / "truth_amounts.csv").exists():
        simulate(folder, study, force=True)
    files, final = [folder / "spectra" / name for name in study.sheet["file"]], None
    for size in (3000, 1000, 300, 100, 30):
        matrix = msengine.process(files[:size], folder / f"{size}.h5", force=True)
        mz = matrix.features["mz"].to_numpy()
        final = mz if final is None else final
        moved = np.abs(mz - final[:, None]).min(axis=1) / study.instrument.width(final)
        result = accuracy(study, mz, matrix.values)
        print(
            f"{size} spectra: {len(mz)} bins, {result.missed} missed, {result.false} false, "
            f"{(matrix.rows['status'] != 'ok').sum()} rejected; {(moved < 0.5).sum()} of the final {len(final)}, "
            f"a median {np.median(moved):.3f} widths from their final place"
        )


if __name__ == "__main__":
    main()
