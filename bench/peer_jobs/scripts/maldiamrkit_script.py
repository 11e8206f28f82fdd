"""MaldiAMRKit's default preprocessing and its 3 Da bins, one process a core, without alignment or storing.

Usage: python maldiamrkit_script.py CORES FOLDER
"""

import json
import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from maldiamrkit import MaldiSpectrum
from scipy.signal import find_peaks


def binned(path):
    return MaldiSpectrum(path).preprocess().bin(3).binned[["mass", "intensity"]].to_numpy(float).T


if __name__ == "__main__":
    with Pool(int(sys.argv[1])) as pool:
        spectra = pool.map(binned, sorted(Path(sys.argv[2]).iterdir()), 8)
    mz, height = spectra[0]
    peaks = find_peaks(height)[0]
    strongest = mz[peaks[np.argsort(-height[peaks])[:20]]] + 1.5  # a bin is named by its lower edge
    print(json.dumps({"spectra": len(spectra), "strongest": strongest.tolist()}))
