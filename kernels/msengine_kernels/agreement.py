"""Does a calibration hold along the whole axis?"""

import numpy as np

from .jit import Array, kernel


@kernel
def worst_agreement(target: Array, close: Array, clear_mz: Array, parts: int, doubt: float) -> float:
    """The share of possible matches that are close, in the worst of `parts` runs of the rising targets.

    No more are possible than the run has targets, or its stretch has clear peaks. The share is
    Wilson's upper bound, `doubt` standard errors up.
    """
    worst, peak = 1.0, 0
    for part in range(parts):
        start, stop = part * len(target) // parts, (part + 1) * len(target) // parts
        first, end = peak, target[stop] if stop < len(target) else np.inf
        while peak < len(clear_mz) and clear_mz[peak] <= end:
            peak += 1
        possible, hits = max(min(peak - first, stop - start), 1), 0
        for i in range(start, stop):
            hits += close[i]
        hits = min(hits, possible)
        margin = doubt * (hits * (1 - hits / possible) + doubt**2 / 4) ** 0.5
        worst = min(worst, (hits + doubt**2 / 2 + margin) / (possible + doubt**2))
    return worst
