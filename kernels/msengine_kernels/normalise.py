"""Total ion current."""

import numpy as np

from .jit import Array, vector_kernel


@vector_kernel
def total_ion_current(trace: Array, cell_da: Array) -> float:
    """The area over m/z, so that it does not depend on the sampling."""
    total = 0.0
    for i in range(len(trace)):
        total += np.float64(trace[i]) * cell_da[i]
    return total
