"""Componentwise gradient boosting of a label, with linear and P-spline learners. The fit f is half the log odds."""

import numpy as np

from .exponential import linear_exp
from .jit import Array, kernel, vector_kernel

STEP_LENGTH = 0.1


@vector_kernel
def _column_sums(linear: Array, factor: Array, power: int, out: Array) -> None:
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(linear)):
        x, scale = linear[i], factor[i]
        if scale and power == 1:
            for j in range(len(out)):
                out[j] += scale * x[j]
        elif scale:
            for j in range(len(out)):
                out[j] += scale * x[j] * x[j]


@vector_kernel
def _spline_gain(
    first: Array, basis: Array, rotation: Array, rows: Array, pull: Array, sums: Array, rotated: Array
) -> float:
    """The fall in the residual sum of squares. Leaves the rotated sums in `rotated`."""
    for a in range(len(sums)):
        sums[a] = rotated[a] = 0.0
    for i in rows:
        at = np.uint64(first[i])
        for a in range(4):
            sums[at + np.uint64(a)] += basis[i, a] * pull[i]
    for a in range(len(sums)):
        amount = sums[a]
        for b in range(len(sums)):
            rotated[b] += rotation[a, b] * amount
    gain = 0.0
    for b in range(len(sums)):
        gain += rotated[b] * rotated[b]
    return gain


@kernel
def spline_products(first: Array, basis: Array, weight: Array, size: int) -> Array:
    """Each spline's weighted products of its basis functions."""
    products = np.zeros((len(first), size, size))
    for s in range(len(first)):
        for i in range(len(weight)):
            if weight[i]:
                for a in range(4):
                    for b in range(4):
                        products[s, first[s, i] + a, first[s, i] + b] += weight[i] * basis[s, i, a] * basis[s, i, b]
    return products


@kernel
def boost(
    linear: Array,
    first: Array,
    basis: Array,
    rotations: Array,
    damping: Array,
    case: Array,
    weights: Array,
    offsets: Array,
    steps: int,
    counted: Array,
    most: int,
    with_risk: bool,
) -> tuple[Array, Array, Array, Array]:
    """For each draw: how often each learner was picked, the slopes, the spline coefficients, and the
    mean risk of the rows left out, after 0 to `steps` steps.

    `linear` has a column a learner, and the splines are numbered after them. A spline has, for each row,
    the `first` of four `basis` values. Its ridge fit to sums s is R diag(`damping`) R's, and gains |R's|^2,
    where R is the draw's entry in `rotations`. A draw stops before it picks over `most` `counted` learners.
    """
    (n, k), splines, size, draws = linear.shape, len(first), rotations.shape[-1], len(weights)
    picks, slopes = np.zeros((draws, k + splines), np.int64), np.zeros((draws, k))
    curves, risks = np.zeros((draws, splines, size)), np.zeros((draws, steps + 1 if with_risk else 0))
    margin, odds, pull, inside = np.empty(n), np.empty(n), np.empty(n), np.empty(n, np.uint64)
    sums, inverse, work = np.empty(k), np.empty(k), np.empty((2, size))
    for draw in range(draws):
        weight, count, distinct = weights[draw], 0, 0
        for i in range(n):
            margin[i] = offsets[draw, i] if case[i] else -offsets[draw, i]
            if weight[i]:
                inside[count], count = i, count + 1
        rows = inside[:count]
        _column_sums(linear, weight, 2, inverse)
        for j in range(k):
            inverse[j] = 1 / inverse[j] if inverse[j] > 1e-20 else 0.0
        for step in range(steps + 1):
            linear_exp(margin, 0.0, 2.0, odds)
            for i in range(n):
                pull[i] = weight[i] * (2 * case[i] - 1) * (2 / np.log(2)) / (1 + odds[i])
                if with_risk and not weight[i]:
                    risks[draw, step] += np.log(1 + 1 / odds[i]) / (n - count)
            if step == steps:
                break
            _column_sums(linear, pull, 1, sums)
            best, chosen = -1.0, 0
            for j in range(k):
                if sums[j] * sums[j] * inverse[j] > best:
                    best, chosen = sums[j] * sums[j] * inverse[j], j
            for s in range(splines):
                gain = _spline_gain(first[s], basis[s], rotations[draw, s], rows, pull, work[0], work[1])
                if gain > best:
                    best, chosen = gain, k + s
            distinct += counted[chosen] and not picks[draw, chosen]
            if distinct > most:
                break
            picks[draw, chosen] += 1
            if chosen < k:
                move = STEP_LENGTH * sums[chosen] * inverse[chosen]
                slopes[draw, chosen] += move
                for i in range(n):
                    margin[i] += (2 * case[i] - 1) * move * linear[i, chosen]
                continue
            s = chosen - k
            _spline_gain(first[s], basis[s], rotations[draw, s], rows, pull, work[0], work[1])
            for a in range(size):
                work[0, a] = 0.0
                for b in range(size):
                    work[0, a] += STEP_LENGTH * rotations[draw, s, a, b] * damping[draw, s, b] * work[1, b]
                curves[draw, s, a] += work[0, a]
            for i in range(n):
                for a in range(4):
                    margin[i] += (2 * case[i] - 1) * basis[s, i, a] * work[0, first[s, i] + a]
    return picks, slopes, curves, risks
