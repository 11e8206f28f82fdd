"""The value of each bin in each trace."""

import numpy as np

from .jit import Array, kernel


@kernel
def measure_bins(traces: Array, cell_da: Array, low: Array, high: Array, as_area: bool) -> Array:
    """The area over m/z, or the greatest height, between `low` and `high`.

    Bounds count cells and may be fractional: cell i runs from i to i + 1.
    """
    values = np.empty((len(traces), len(low)))
    for row in range(len(traces)):
        trace = traces[row]
        for b in range(len(low)):
            area, height = 0.0, -np.inf
            for i in range(int(low[b]), min(int(np.ceil(high[b])), len(trace))):
                area += trace[i] * cell_da[i] * (min(high[b], i + 1.0) - max(low[b], float(i)))
                height = max(height, trace[i])
            values[row, b] = area if as_area or np.isnan(area) else height
    return values
