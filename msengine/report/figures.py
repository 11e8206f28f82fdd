"""The style of every figure, and its way into a page."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
BLUE, RED, GREEN, GREY = COLOURS[0], COLOURS[1], COLOURS[2], COLOURS[-1]
_WIDTH_INCHES, _DPI = 11, 130
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.linewidth": 0.7,
    "text.parse_math": False,  # a sample may be called $x$
}


def embedded(height_inches: float, draw: Callable[..., None], *results: Any) -> str:
    """Call draw(figure, *results), and return the picture as a data address."""
    with mpl.rc_context(_STYLE):
        figure = Figure((_WIDTH_INCHES, height_inches), _DPI, layout="constrained")
        draw(figure, *results)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
