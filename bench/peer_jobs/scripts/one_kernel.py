"""The least that a Numba program costs: start Python, and load one cached kernel."""

import json

import numba
import numpy as np


@numba.njit(cache=True)
def total(values):
    return values.sum()


total(np.ones(3))
print(json.dumps({"cached": bool(total.stats.cache_hits)}))
