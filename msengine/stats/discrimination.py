"""How well a score orders patients."""

import numpy as np

from msengine_kernels.concordance import concordant_pairs
from msengine_kernels.jit import Array

from ..outcomes import Response


def concordance(score: Array, response: Response) -> float:
    """Harrell's C for survival, the AUC for a label. A higher score means an event; NaN if no pair compares."""
    # The AUC is C when all controls outlast all cases.
    time = 1.0 - response.event if response.time is None else response.time
    order = np.lexsort((response.event, -time))
    rank = np.unique(score, return_inverse=True)[1]
    concordant, comparable = concordant_pairs(rank[order], time[order], response.event[order])
    return concordant / comparable if comparable else np.nan
