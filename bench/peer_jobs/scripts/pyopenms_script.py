"""The fastest peer: read, smooth, remove the baseline and pick peaks, one process a core.

It does no alignment, binning, QC or storing. Usage: python pyopenms_script.py CORES FOLDER
"""

import json
import sys
from multiprocessing import Pool
from pathlib import Path

import pandas as pd
import pyopenms as oms


def configured(algorithm, **settings):
    parameters = algorithm.getParameters()
    for name, value in settings.items():
        parameters.setValue(name, value)
    algorithm.setParameters(parameters)
    return algorithm


SMOOTHER = configured(oms.SavitzkyGolayFilter(), frame_length=21, polynomial_order=3)
BASELINE = configured(oms.MorphologicalFilter(), struc_elem_length=201.0, struc_elem_unit="DataPoints")
PICKER = configured(oms.PeakPickerHiRes(), signal_to_noise=0.0)  # its own S/N estimate would slow it down


def strongest_peaks(path):
    columns = pd.read_csv(path, sep="\t", header=None, dtype="float64")
    spectrum, picked = oms.MSSpectrum(), oms.MSSpectrum()
    spectrum.set_peaks((columns[0].to_numpy(copy=True), columns[1].to_numpy("float32", copy=True)))
    SMOOTHER.filter(spectrum)
    BASELINE.filter(spectrum)
    PICKER.pick(spectrum, picked)
    mz, height = picked.get_peaks()
    return mz[(-height).argsort()[:20]].tolist()


if __name__ == "__main__":
    with Pool(int(sys.argv[1])) as pool:
        peaks = pool.map(strongest_peaks, sorted(Path(sys.argv[2]).iterdir()), 16)
    print(json.dumps({"spectra": sum(map(bool, peaks)), "strongest": peaks[0]}))
