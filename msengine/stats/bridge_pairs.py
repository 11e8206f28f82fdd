"""Samples measured in two runs: are they the same people, and how do the two scales relate?"""

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

_FEWEST_ASSAYS, _MOST_ASSAYS, _MOST_STRANGERS = 20, 1000, 1000
_FEWEST_SAMPLES = 8
_KNOTS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)


def paired_correlation(x: Array, y: Array) -> Array:
    """Of each column, over the rows that have both values. NaN if either is constant."""
    both = ~(np.isnan(x) | np.isnan(y))
    with np.errstate(invalid="ignore", divide="ignore"):
        a, b = (np.where(both, v - np.where(both, v, 0).sum(axis=0) / both.sum(axis=0), 0) for v in (x, y))
        return (a * b).sum(axis=0) / np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0))


def confirmed_pairs(new: Array, reference: Array, rows: Array, columns: Array) -> Array | None:
    """Which rows of `new` resemble their own `rows` of the reference, rather than strangers. None if nothing tells."""
    if len(columns) < _FEWEST_ASSAYS:  # too few for a profile, but the assays may still agree over many samples
        agreement = pd.Series(paired_correlation(new, reference[np.ix_(rows, columns)])).dropna()
        return np.full(len(rows), agreement.median() > 0.4) if len(rows) >= _FEWEST_SAMPLES and len(agreement) else None
    used = np.arange(len(columns))[:: 1 + len(columns) // _MOST_ASSAYS]
    strangers = np.arange(len(reference))[:: 1 + len(reference) // _MOST_STRANGERS]
    ours, theirs, others = (
        pd.DataFrame(values)
        for values in (new[:, used], *(reference[np.ix_(at, columns[used])] for at in (rows, strangers)))
    )
    a, b, c = _profiles(ours, ours), _profiles(theirs, theirs), _profiles(others, theirs)
    if not (a.any() and b.any()):
        return None
    own = (a * b).sum(axis=1)
    closer = ((a @ c.T > own[:, None]) & (strangers != rows[:, None])).sum(axis=1)
    return (closer <= 0.05 * len(strangers)) & (own > max(np.median(own) / 2, 0))


def _profiles(values: pd.DataFrame, shared: pd.DataFrame) -> Array:
    """Rows of unit length, free of each assay's level and spread in the run, and of the sample's own level."""
    standard = (values - shared.mean()) / shared.std().where(shared.std() > 1e-9)
    centred = standard.sub(standard.mean(axis=1), axis=0).fillna(0).to_numpy()
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(length > 1e-6, length, np.inf)


def shapes_differ(x: Array, y: Array) -> Array:
    """For each column: does the difference between the runs depend on the level (p < 0.01), and by enough to matter?

    The difference is regressed on the sum and its square, which extends Pitman and Morgan's test of equal spread.
    """
    from scipy.special import fdtrc

    differs = np.zeros(x.shape[1], bool)
    for j, (a, b) in enumerate(zip(x.T, y.T, strict=True)):
        a, b = a[~np.isnan(a)], b[~np.isnan(b)]
        gap, design = b - a - np.mean(b - a), np.vander(a + b - np.mean(a + b), 3)
        trend = design @ np.linalg.lstsq(design, gap)[0]
        ratio = (trend @ trend / 2) / max((gap - trend) @ (gap - trend) / (len(a) - 3), 1e-300)
        differs[j] = fdtrc(2, len(a) - 3, ratio) < 0.01 and trend.std() > 0.15 * b.std()
    return differs


def quantile_map(values: Array, x: Array, y: Array) -> Array:
    """Straight between the quantiles of x and y, and beyond them at the overall slope, so that order is kept."""
    knots, first = np.unique(np.nanquantile(x, _KNOTS), return_index=True)
    targets, slope = np.nanquantile(y, _KNOTS)[first], np.nanstd(y) / np.nanstd(x)
    return np.interp(values, knots, targets) + slope * (values - values.clip(knots[0], knots[-1]))
