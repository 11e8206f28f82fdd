"""How a spectrum becomes features: settings, plus what was learned without looking at outcomes."""

import hashlib
import itertools
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta

from ..errors import InputError
from .settings import Mz, Settings, Window

Positive = Annotated[float, Meta(gt=0)]


class Frozen(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A record that is written to a store or signature, and checked when read back."""


class Bin(Frozen, frozen=True):
    name: str
    mz: Mz
    mz_low: Mz
    mz_high: Mz


class Landmark(Frozen, frozen=True):
    """A peak that the training material reliably has. Normalisation and QC rest on these.

    `level` is its median area and `noise` that area's noise, both after TIC normalisation;
    `spread` is the robust SD of its log across the cohort.
    """

    mz: Mz
    level: Positive
    noise: Positive
    spread: Positive


class Limits(Frozen, frozen=True):
    """QC limits. None means that the training spectra gave no ground for one."""

    max_clipped_widths: float = 0.5
    max_dead_widths: float | None = None
    max_noise: float | None = None
    min_matched: int = 0
    min_agreement: float = 0.0
    min_likeness: float | None = None
    max_replicate_distance: float | None = None
    haemoglobin_levels: tuple[Positive, Positive] | None = None


class Recipe(Frozen, frozen=True):
    """Immutable. Applying it to a spectrum depends on no other spectrum."""

    settings: Settings
    range: Window
    peak_width: Annotated[tuple[tuple[Mz, Positive], ...], Meta(min_length=1)]  # (m/z, FWHM in Da)
    reference_mz: tuple[Mz, ...] = ()
    plate_calibration: bool = False
    landmarks: tuple[Landmark, ...] = ()
    log_floor: Positive = 1e-3
    bins: tuple[Bin, ...] = ()
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        for masses in (self.range, self.reference_mz, [mz for mz, _ in self.peak_width]):
            if any(a >= b for a, b in itertools.pairwise(masses)):
                raise InputError("a recipe's range, reference peaks and peak widths must be in rising m/z")
        for window in self.bins:
            if not self.range[0] <= window.mz_low < window.mz_high <= self.range[1]:
                raise InputError(
                    f"the window {window.mz_low:g} to {window.mz_high:g} is not inside "
                    f"the m/z range {self.range[0]:g} to {self.range[1]:g}"
                )

    @property
    def id(self) -> str:
        """The scale identifier of every value that this Recipe makes."""
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]


def named_bins(bounds: Iterable[tuple[float, float, float]]) -> tuple[Bin, ...]:
    """Bins from (m/z, low, high), named by their m/z with as few decimals as tell them apart."""
    rows = sorted({(round(float(a), 4), round(float(b), 4), round(float(c), 4)) for a, b, c in bounds})
    for decimals in range(1, 5):
        names = [f"mz_{mz:.{decimals}f}" for mz, _, _ in rows]
        if len(set(names)) == len(names):
            return tuple(Bin(name, *row) for name, row in zip(names, rows, strict=True))
    raise InputError("two m/z windows have the same centre")


def window_bins(windows: Iterable[Window]) -> tuple[Bin, ...]:
    return named_bins(((low + high) / 2, low, high) for low, high in windows)
