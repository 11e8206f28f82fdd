"""Finding the cohort's peaks: weak common ones in the mean, rare strong ones in single spectra."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from msengine_kernels.jit import Array

from ..errors import InputError
from ..parallel import ordered_map
from . import methods
from .calibration import curvature_peaks
from .grid import CELLS_PER_WIDTH, Grid
from .learn_reference import peak_density
from .recipe import Bin, Recipe, named_bins, window_bins

MAX_BINS = 100_000
BIN_HALF_WIDTH = 0.4  # in peak widths
_SHARPNESS = 0.45 * CELLS_PER_WIDTH
_MEAN_SNR = 4.5
_FLOOR_SNR = 0.25  # of a single spectrum: without it the bins would grow with the cohort for ever
_RARE_SNR, _RARE_SHARE = 5.0, 0.02


@dataclass(frozen=True)
class Survey:
    """Means over the cohort's traces, cell by cell."""

    count: int
    mean: Array
    bend: Array
    bend_squared: Array
    bend_noise_squared: Array
    strong_peaks: Array  # the share of spectra with one in the cell


def _block_sums(traces: Array) -> tuple[int, Array]:
    sums = np.zeros((5, traces.shape[1]), np.float32)
    for trace in traces:
        trace[np.isnan(trace)] = 0
        bend = methods.curvature(trace, _SHARPNESS)
        peaks, noise = curvature_peaks(bend, _RARE_SNR)
        sums[0] += trace
        sums[1] += bend
        sums[2] += bend * bend
        sums[3] += noise * noise
        sums[4, np.rint(peaks.position).astype(np.intp)] += 1
    return len(traces), sums


def survey(blocks: Iterable[Array], cells: int, jobs: int | None) -> Survey:
    count, totals = 0, np.zeros((5, cells))
    for size, sums in ordered_map(_block_sums, blocks, jobs):
        count += size
        totals += sums
    return Survey(count, *(totals / count))


def detect_peaks(cohort: Survey, grid: Grid, snr: float) -> Array:
    """The m/z of the cohort's peaks. `snr` scales the thresholds, which are set for the usual 3."""
    strictness = snr / 3
    bend_noise = np.sqrt(cohort.bend_noise_squared)
    error = bend_noise * max(_MEAN_SNR / np.sqrt(cohort.count), _FLOOR_SNR)
    common = methods.pick_peaks(cohort.bend, error, CELLS_PER_WIDTH // 2, strictness).position
    common = common[cohort.mean[np.rint(common).astype(np.intp)] > 0]

    share = peak_density(np.arange(len(grid)), cohort.strong_peaks, grid)
    needed = 0.75 * max(_RARE_SHARE, min(2 / cohort.count, 0.25))
    rare = methods.pick_peaks(share, needed, CELLS_PER_WIDTH, 1.0).position
    neighbours = np.r_[-np.inf, common, np.inf]
    after = np.searchsorted(neighbours, rare)
    apart = np.minimum(rare - neighbours[after - 1], neighbours[after] - rare) > CELLS_PER_WIDTH
    return grid.mz_at(np.sort(np.r_[common, rare[apart]]))


def peak_bounds(mz: Array, grid: Grid) -> tuple[Array, Array]:
    """Each peak's interval, which stops halfway to a close neighbour."""
    halfway = np.r_[grid.edges[0] + 1e-3, 0.5 * (mz[1:] + mz[:-1]), grid.edges[-1] - 1e-3]
    reach = BIN_HALF_WIDTH * grid.width_da(mz)
    return np.maximum(mz - reach, halfway[: len(mz)]), np.minimum(mz + reach, halfway[1 : len(mz) + 1])


def choose_bins(peaks_mz: Array, recipe: Recipe, grid: Grid) -> tuple[tuple[Bin, ...], list[str]]:
    """The features that the settings ask for, and the names of those in an exclusion window."""
    settings, (low, high) = recipe.settings, recipe.range
    if settings.windows:
        bins = window_bins(settings.windows)
    elif width := settings.bin_width_da:
        count = int((high - low) / width + 1e-9)
        if count > MAX_BINS:
            raise InputError(f"bin_width_da = {width:g} gives {count:,} bins; the limit is {MAX_BINS:,}")
        bins = window_bins((low + i * width, low + (i + 1) * width) for i in range(count))
    else:
        bins = named_bins(zip(peaks_mz, *peak_bounds(peaks_mz, grid), strict=True))
    excluded = [b.name for b in bins if any(b.mz_low < stop and b.mz_high > start for start, stop in settings.exclude)]
    if len(excluded) == len(bins):
        raise InputError(f"no features are left between m/z {low:g} and {high:g}")
    return tuple(b for b in bins if b.name not in set(excluded)), excluded
