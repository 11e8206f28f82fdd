"""One Cox model a feature, one process a core. Usage: python lifelines_script.py CORES FOLDER FEATURES"""

import json
import sys
import time
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter

FOLDER, FEATURES = Path(sys.argv[2]), int(sys.argv[3])
COLUMNS = json.loads((FOLDER / "columns.json").read_text())
VALUES = np.fromfile(FOLDER / "values.bin", count=FEATURES * COLUMNS["shape"][0]).reshape(FEATURES, -1)
OUTCOME = pd.DataFrame({"time": COLUMNS["time"], "case": COLUMNS["case"]})


def coefficient(feature):
    return CoxPHFitter().fit(OUTCOME.assign(x=VALUES[feature]), "time", "case").params_["x"]


if __name__ == "__main__":
    with Pool(int(sys.argv[1]), coefficient, [0]) as pool:  # a first fit in each, since the time is scaled up
        pool.map(time.sleep, [0.5] * int(sys.argv[1]), 1)
        start = time.perf_counter()
        beta = pool.map(coefficient, range(FEATURES), 1)
        print(json.dumps({"seconds": time.perf_counter() - start, "beta": beta}))
