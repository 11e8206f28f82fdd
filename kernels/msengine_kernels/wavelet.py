"""Denoising by the undecimated wavelet transform (Coombes et al. 2005)."""

import numpy as np

from .jit import Array, kernel, vector_kernel

# Daubechies' orthogonal filter of 8 taps.
_LOW_PASS = np.array(
    [
        0.2303778133088965,
        0.7148465705529157,
        0.6308807679298589,
        -0.027983769416859854,
        -0.18703481171909309,
        0.030841381835560764,
        0.0328830116668852,
        -0.010597401785069032,
    ]
)
_HIGH_PASS = _LOW_PASS[::-1] * np.array([1.0, -1.0] * 4)


@vector_kernel
def _add_scaled(out: Array, source: Array, weight: float) -> None:
    for i in range(len(out)):
        out[i] += weight * source[i]


@kernel
def _add_filtered(out: Array, source: Array, taps: Array, stride: int, gain: float) -> None:
    n = len(out)
    for k in range(len(taps)):
        shift = ((k - 3) * stride) % n
        _add_scaled(out[: n - shift], source[shift:], gain * taps[k])
        _add_scaled(out[n - shift :], source, gain * taps[k])


@kernel
def wavelet_denoise(trace: Array, threshold: Array, levels: int) -> Array:
    """Zero the detail coefficients under the local `threshold`. The trace is taken as periodic."""
    n = len(trace)
    details = np.zeros((levels, n))
    smooth = trace
    for level in range(levels):
        coarser = np.zeros(n)
        _add_filtered(coarser, smooth, _LOW_PASS, 1 << level, 1.0)
        _add_filtered(details[level], smooth, _HIGH_PASS, 1 << level, 1.0)
        for i in range(n):
            if abs(details[level, i]) < threshold[i]:
                details[level, i] = 0.0
        smooth = coarser
    for level in range(levels - 1, -1, -1):
        finer = np.zeros(n)
        _add_filtered(finer, smooth, _LOW_PASS, -(1 << level), 0.5)
        _add_filtered(finer, details[level], _HIGH_PASS, -(1 << level), 0.5)
        smooth = finer
    return smooth
