"""Self-contained HTML pages."""

import base64
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..output import PathLike, write_whole
from ..version import __version__


def cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.1f}".removesuffix(".0") if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def write_page(template: str, path: PathLike, force: bool, **content: Any) -> None:
    environment = Environment(loader=PackageLoader("msengine.report"), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = cell
    environment.globals["spaced"] = lambda name: name.replace("_", " ")
    html = environment.get_template(template).render(version=__version__, **content)
    with write_whole(path, force) as scratch:
        scratch.write_text(html, encoding="utf-8")
