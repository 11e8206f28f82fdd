"""Learning the reference peaks that every spectrum is aligned to."""

from collections.abc import Sequence

import numpy as np

from msengine_kernels.jit import Array

from ..errors import InputError, listing
from . import methods
from .calibration import Located, Targets
from .grid import CELLS_PER_WIDTH, Grid
from .settings import Settings

_MOST, _FEWEST = 80, 3
_SEEDS = 8


def peak_density(positions: Array, grid: Grid) -> Array:
    """About how many of the peaks, given as indices into a trace, lie within a third of a width of each cell."""
    cells = np.rint(positions).astype(np.intp).clip(0, len(grid) - 1)
    fwhm = 0.6 * CELLS_PER_WIDTH
    return methods.gaussian(np.bincount(cells, minlength=len(grid)), fwhm) * (fwhm * 1.0645)


def learn_reference(spectra: Sequence[Located], grid: Grid, settings: Settings) -> tuple[float, ...]:
    """Strong peaks that most spectra share, on the cohort's median axis or on the calibrants'."""

    def targets(mz: Array) -> Targets:
        return Targets(mz, grid, settings.max_shift_ppm)

    # Start from the spectrum that the others match best, so that foreign material cannot lead.
    seeds = [targets(peaks.strongest(_MOST // 2).mz) for peaks in spectra[:_SEEDS]]
    reference = max(seeds, key=lambda seed: sum(seed.fit(peaks).matched for peaks in spectra[: 2 * _SEEDS]))
    for _ in range(2):
        warps = [reference.fit(peaks).warp for peaks in spectra]
        aligned = [Located(warp.corrected(p.mz), p.snr) for warp, p in zip(warps, spectra, strict=True)]
        common = _common_peaks(aligned, grid)
        if len(common.mz) < _FEWEST:
            return ()
        usual_axis = np.median([warp.observed(common.mz) for warp in warps], axis=0)
        # The median of several curves has kinks, which no spectrum could follow.
        time = np.sqrt(common.mz)
        smooth_axis = np.polynomial.Polynomial.fit(time, np.sqrt(usual_axis), 2)(time) ** 2
        common = Located(smooth_axis, common.snr)
        reference = targets(common.strongest(_MOST).mz)
    mz = reference.mz
    if settings.calibrants:
        calibrants = targets(np.array(settings.calibrants))
        fit = calibrants.fit(common)
        if fit.matched < calibrants_needed(len(calibrants)):
            raise InputError(
                f"only {fit.matched} of the calibrants ({listing(settings.calibrants)}) match a peak "
                "that most spectra have; check the masses and the range"
            )
        mz = fit.warp.corrected(mz)
    return tuple(np.unique(mz.round(4)).tolist())


def calibrants_needed(given: int) -> int:
    """One match among several masses could be chance."""
    return 1 if given < 3 else 2


def _common_peaks(spectra: Sequence[Located], grid: Grid) -> Located:
    mz, snr = np.concatenate([p.mz for p in spectra]), np.concatenate([p.snr for p in spectra])
    position = grid.position(mz) - 0.5
    order = np.argsort(position)
    density = peak_density(position, grid)
    centres = methods.pick_peaks(density, len(spectra), CELLS_PER_WIDTH, 0.35).position
    bounds = np.searchsorted(position[order], centres[:, None] + np.array([-0.4, 0.4]) * CELLS_PER_WIDTH)
    members = [order[a:b] for a, b in bounds if 2 * (b - a) > len(spectra)]
    return Located(np.array([np.median(mz[m]) for m in members]), np.array([np.median(snr[m]) for m in members]))
