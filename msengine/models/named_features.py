"""Features that a user names: by name, by m/z, as a published panel, or in a table."""

import os
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from ..clinical.panels import PANELS
from ..errors import InputError, listing
from ..outcomes import fold, folded_text
from ..output import PathLike
from ..readers.numbers import as_text
from ..readers.table import find_column, read_cells

FeatureNames: TypeAlias = PathLike | Sequence[str | float] | pd.DataFrame
_MZ_TOLERANCE = 0.003


def find_features(wanted: FeatureNames, features: pd.DataFrame) -> tuple[Array, list[str]]:
    """Their column numbers, and notes on any matched by m/z."""
    columns, notes, unknown = set(), [], []
    exact = {name: column for column, name in enumerate(features["feature"])}
    folded = features["feature"].map(fold)
    for name in _names(wanted, exact):
        alike = [exact[name]] if name in exact else np.flatnonzero(folded == fold(name)).tolist()
        if len(alike) == 1:
            columns.add(alike[0])
        elif (nearest := _nearest_mz(name, features)) is not None:
            columns.add(nearest)
            notes.append(f"{name} is {features['feature'].iloc[nearest]}")
        else:
            unknown.append(name)
    if unknown and isinstance(wanted, str) and wanted.lower() in PANELS:
        raise InputError(
            f"the store has no peak at m/z {listing(unknown, 11)}; to measure the panel's windows whether or not "
            f'a peak is found there, process with the setting windows = "{wanted.lower()}"'
        )
    if unknown or not columns:
        raise InputError(f"the store has no feature {listing(unknown)}" if unknown else "no feature is named")
    return np.array(sorted(columns)), [f"matched by m/z: {listing(notes, 30)}"] if notes else []


def _names(wanted: FeatureNames, known: dict[str, int]) -> list[str]:
    if isinstance(wanted, str) and wanted in known:
        return [wanted]
    if isinstance(wanted, str) and wanted.lower() in PANELS:
        return [str(mz) for mz, _, _ in PANELS[wanted.lower()]]
    if isinstance(wanted, str) and not os.path.isfile(wanted):  # noqa: PTH113 (Path fails on a long list)
        return [name.strip() for name in wanted.split(",") if name.strip()]
    if not isinstance(wanted, str | os.PathLike | pd.DataFrame):
        return [str(name) for name in wanted]
    table = read_cells(wanted)
    column = find_column(table, "feature") or find_column(table, "mz")
    if column is None:
        if table.shape[1] > 1:
            raise InputError("the table of features needs a column called 'feature' or 'mz'")
        return [table.columns[0], *as_text(table.iloc[:, 0])]  # a bare list has no header
    if selected := find_column(table, "selected"):
        table = table[folded_text(table[selected]).isin(("true", "1", "yes"))]
    return as_text(table[column]).dropna().tolist()


def _nearest_mz(name: str, features: pd.DataFrame) -> int | None:
    try:
        mz = float(name.removeprefix("mz_"))
        distance = np.abs(features["mz"].to_numpy() - mz)
    except (ValueError, KeyError):
        return None
    distance[(features["mz_low"] <= mz) & (mz <= features["mz_high"])] = 0
    return int(distance.argmin()) if distance.min() <= _MZ_TOLERANCE * mz else None
