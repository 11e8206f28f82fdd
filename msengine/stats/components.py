"""The first two principal components of the standardised features."""

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

_EXACT_UP_TO, _BLOCK = 300, 256


def principal_components(values: Array) -> tuple[Array, Array]:
    """Each row's scores, and the shares of the variance. A missing value counts as the mean."""
    standard = np.empty(values.shape, np.float32)
    for start in range(0, values.shape[1], _BLOCK):
        frame = pd.DataFrame(values[:, start : start + _BLOCK])
        standard[:, start : start + _BLOCK] = ((frame - frame.mean()) / frame.std().where(lambda sd: sd > 0)).fillna(0)
    if min(standard.shape) < 3 or not standard.any():
        return np.zeros((len(values), 2)), np.zeros(2)
    if min(standard.shape) <= _EXACT_UP_TO:
        left, singular, _ = np.linalg.svd(standard, full_matrices=False)
    else:
        from sklearn.utils.extmath import randomized_svd

        left, singular, _ = randomized_svd(standard, 2, random_state=0)
    total = np.einsum("ij,ij->i", standard, standard).sum(dtype=np.float64)
    return left[:, :2] * singular[:2], singular[:2] ** 2 / total
