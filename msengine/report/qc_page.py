"""The quality-control page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..describing import info
from ..output import PathLike, check_output
from ..spectra.inspection import Inspection, grouping_columns, inspect
from ..spectra.quality import HAEMOLYSIS_FOLD
from . import qc_figures as draw
from .figures import embedded
from .pages import write_page
from .qc_olink_figures import draw_samples, draw_shares


def qc(
    store: PathLike, output: PathLike, *, by: Sequence[str] = (), force: bool = False, jobs: int | None = None
) -> dict[str, Any]:
    """Write the page, and return its summary. `by` names the columns to count rejections by."""
    check_output(output, force, [store])
    seen = inspect(store, by, jobs)
    features = seen.repeatability.features
    summary: dict[str, Any] = info(seen.matrix) | {
        "median_cv_technical": float(features["cv_technical"].dropna().median()),
        "median_icc": float(features["icc"].dropna().median()),
        "rejection_p_by": {table.columns[0]: p for table, p in seen.flags},
    }
    if seen.olink:
        samples = seen.olink.samples
        summary["olink"] |= {"outliers": samples["sample"][samples["outlier"]].tolist()}
    write_page("qc.html", output, force, name=Path(store).name, summary=summary, seen=seen, **_pictures(seen))
    return summary


def _pictures(seen: Inspection) -> dict[str, Any]:
    rows, views = seen.matrix.rows, seen.traces
    pictures, examples = {}, []
    if seen.explained.any():
        columns = grouping_columns(rows)[:3]
        pictures["components"] = embedded(3.6, draw.draw_components, seen.components, seen.explained, columns)
    if seen.repeatability.features["icc"].notna().any():
        pictures["reproducibility"] = embedded(3, draw.draw_reproducibility, seen.repeatability)
    if seen.olink:
        pictures["shares"] = embedded(2.6, draw_shares, seen.olink)
        pictures["samples"] = embedded(3.8, draw_samples, seen.olink)
    if views:
        pictures["mean"] = embedded(7, draw.draw_mean, views, seen.matrix.features)
        pictures["gel"] = embedded(4.5, draw.draw_gel, views, len(rows))
        pictures["figures"] = embedded(4.6, draw.draw_figures_by_spectrum, rows, seen.matrix.recipe, HAEMOLYSIS_FOLD)
        if views.overlays:
            pictures["alignment"] = embedded(3.6, draw.draw_alignment, views.overlays)
        examples = [
            (rows.iloc[example.row], embedded(3.4 if example.trace else 1.9, draw.draw_example, example, views.mz))
            for example in views.examples
        ]
    return {"pictures": pictures, "examples": examples}
