"""The m/z grid, which has the same number of cells in every peak's width.

One window setting therefore suits every mass and every instrument.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from msengine_kernels.jit import Array
from msengine_kernels.trace import positions_to_mz

from ..errors import InputError

CELLS_PER_WIDTH = 8
MIN_WIDTHS, MAX_WIDTHS = 16, 250_000


class Grid:
    def __init__(self, mz_range: tuple[float, float], peak_width: Sequence[tuple[float, float]]) -> None:
        knots, widths = np.log(np.array(peak_width)).T
        self._log_knots, self._log_resolution = knots, knots - widths
        log_mz = np.linspace(np.log(mz_range[0]), np.log(mz_range[1]), 4097)
        density = self.resolution(np.exp(0.5 * (log_mz[1:] + log_mz[:-1])))
        travelled = np.r_[0.0, np.cumsum(density * np.diff(log_mz))]
        if not MIN_WIDTHS <= travelled[-1] <= MAX_WIDTHS:
            raise InputError(
                f"the m/z range {mz_range[0]:g} to {mz_range[1]:g} spans {travelled[-1]:,.0f} peak widths; "
                f"it must span {MIN_WIDTHS} to {MAX_WIDTHS:,}"
            )
        cells = round(travelled[-1] * CELLS_PER_WIDTH)
        self.edges = np.exp(np.interp(np.linspace(0, travelled[-1], cells + 1), travelled, log_mz))
        self.mz = 0.5 * (self.edges[1:] + self.edges[:-1])
        self.cell_da = np.diff(self.edges)
        self._index = np.arange(cells + 1.0)

    def __len__(self) -> int:
        return len(self.mz)

    def resolution(self, mz: Any) -> Array:
        return np.exp(np.interp(np.log(mz), self._log_knots, self._log_resolution))

    def width_da(self, mz: Any) -> Array:
        return mz / self.resolution(mz)

    def position(self, mz: Any) -> Array:
        """Fractional cells from the grid's start: cell i runs from i to i + 1."""
        return np.interp(mz, self.edges, self._index)

    def mz_at(self, index: Array) -> Array:
        """The m/z at a fractional index into a trace."""
        mz = np.array(index, np.float64)
        positions_to_mz(mz, self.mz, self.cell_da)
        return mz
