"""An exponential that LLVM can vectorise. The C library's takes one number at a time."""

import math

import numpy as np

from .jit import Array, kernel

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13, -1, -1))


@kernel
def linear_exp(x: Array, intercept: float, slope: float, out: Array) -> None:
    """exp(intercept + slope * x), to the last digit or two. Arguments are held within +-700."""
    for i in range(len(x)):
        power = min(max(intercept + slope * x[i], -700.0), 700.0)
        twos = np.floor(power * (1 / math.log(2)) + 0.5)
        rest = (power - twos * _LN2_HIGH) - twos * _LN2_LOW
        series = 0.0
        for coefficient in _TAYLOR:
            series = series * rest + coefficient
        out[i] = series * np.int64((np.int32(twos) + 1023) << 52).view(np.float64)
