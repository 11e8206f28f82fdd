"""The style of every figure, and its way into a page."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from .pages import data_address

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
BLUE, RED, GREEN, GREY = COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[-1]
_WIDTH_INCHES, _DPI = 11, 130
_SAVING: Any = {
    "png": {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Creator": None, "Date": None}, "dpi": 300},
}
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.linewidth": 0.7,
    "svg.hashsalt": "msengine",  # the same results give the same file
    "text.parse_math": False,  # a sample may be called $x$
}


def rendered(kind: str, inches: tuple[float, float], draw: Callable[..., None], *results: Any) -> bytes:
    """Call draw(figure, *results), and return the picture as "svg" or "png"."""
    with mpl.rc_context(_STYLE):
        figure, picture = Figure(inches, _DPI, layout="constrained"), io.BytesIO()
        draw(figure, *results)
        figure.savefig(picture, format=kind, **_SAVING[kind])
    return picture.getvalue()


def embedded(height_inches: float, draw: Callable[..., None], *results: Any) -> str:
    """A page-wide bitmap, as a data address: traces have too many points for SVG."""
    return data_address("image/png", rendered("png", (_WIDTH_INCHES, height_inches), draw, *results))
