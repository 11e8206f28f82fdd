"""A replicate that disagrees with its siblings."""

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from . import methods

_MIN_SAMPLES, _MOST_PEOPLE = 5, 4000
_MOST_SIBLINGS = 25  # compared with each replicate, so that a large pool is not quadratic


def _distance(first: Array, second: Array) -> Array:
    """The median absolute log ratio over the landmarks."""
    return methods.median_level(np.abs(first - second))


def sibling_distances(profile: Array, samples: Array) -> Array:
    """Each row's distance to the nearer half of its sample's other rows; NaN for an only child."""
    distances = np.full(len(profile), np.nan)
    if not profile.shape[1]:
        return distances
    for rows in pd.Series(samples).groupby(samples).indices.values():
        if len(rows) > 1:
            siblings = rows[np.argsort(np.nansum(profile[rows], axis=1))][:: 1 + len(rows) // _MOST_SIBLINGS]
            between = _distance(profile[rows, None], profile[None, siblings])
            between[rows[:, None] == siblings] = np.inf
            distances[rows] = np.sort(between, axis=1)[:, (len(siblings) - 2) // 2]
    return distances


def learn_max_distance(profile: Array, samples: Array) -> float | None:
    distances = sibling_distances(profile, samples)
    paired = distances > 0
    if len(set(samples[paired])) < _MIN_SAMPLES:
        return None
    logs = np.log(distances[paired])
    sd = 1.4826 * np.median(np.abs(logs - np.median(logs)))
    unusual = np.exp(np.median(logs) + max(np.log(2.2), 4 * sd))
    # A replicate that differs by much less than people do can do little harm.
    people = profile[np.unique(samples, return_index=True)[1][:_MOST_PEOPLE]]
    harmless = 0.55 * np.median(_distance(people, np.roll(people, len(people) // 2, axis=0)))
    return round(float(max(unusual, harmless, 0.1)), 4)


def replicate_fault(distance: float, limit: float | None) -> str:
    if limit is not None and distance > limit:
        return (
            f"replicate disagrees with its siblings: its peaks typically differ by {np.expm1(distance):.0%} "
            f"(limit {np.expm1(limit):.0%})"
        )
    return ""
