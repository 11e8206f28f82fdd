"""Self-contained HTML pages."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..output import PathLike, write_whole
from ..version import __version__


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.1f}".removesuffix(".0") if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def write_page(template: str, path: PathLike, force: bool, **content: Any) -> None:
    environment = Environment(loader=PackageLoader("msengine.report"), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = _cell
    html = environment.get_template(template).render(version=__version__, **content)
    with write_whole(path, force) as scratch:
        scratch.write_text(html, encoding="utf-8")
