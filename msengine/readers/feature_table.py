"""Plain tables of features, into a FeatureMatrix."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..matrix import FeatureMatrix
from ..output import PathLike, check_output
from ..provenance import step
from ..store import write_store
from .content import UNPACK_ERRORS, unpacked
from .numbers import as_text, read_numbers
from .sheet import ROLES, SheetLike, assign_roles, read_sheet, typed_columns
from .table import EXCEL, find_column, read_cells, require_column

Table: TypeAlias = PathLike | pd.DataFrame


def import_table(
    tables: Table | Sequence[Table],
    output: PathLike | None = None,
    *,
    samples: SheetLike | None = None,
    columns: Mapping[str, str] | None = None,
    clinical: Sequence[str] = (),
    features_in_rows: bool = False,
    force: bool = False,
) -> FeatureMatrix:
    """Read tables with a row a sample, stacked if several, and write a store if `output` is given.

    Columns of numbers are features, except those in `clinical` or in the sheet. `columns` names
    the sheet's or table's columns for roles, as in {"sample": "barcode"}.
    """
    sources = [tables] if isinstance(tables, str | os.PathLike | pd.DataFrame) else list(tables)
    sheet = None if samples is None else read_sheet(samples, columns)
    if output is not None:
        check_output(output, force, [*sources, sheet and sheet.name])
    in_sheet = list(sheet.rows.columns) if sheet else []
    matrix = read_feature_tables(sources, columns, clinical, in_sheet, features_in_rows)
    if sheet:
        matrix, notes = matrix.with_sheet(sheet)
        matrix = replace(matrix, provenance={"steps": [step("import", matrix.notes + notes)]})
    if output is not None:
        write_store(matrix, output, force)
    return matrix


def read_feature_tables(
    sources: Sequence[Table],
    columns: Mapping[str, str] | None = None,
    clinical: Sequence[str] = (),
    in_sheet: Sequence[str] = (),
    features_in_rows: bool = False,
    wanted: Sequence[str] | None = None,
) -> FeatureMatrix:
    """With `wanted`, only those columns are features, and nothing in the others can be an error."""
    notes: list[str] = []
    parts = []
    for source in sources:
        where = "the table" if isinstance(source, pd.DataFrame) else os.fspath(source)
        cells = _transposed(read_cells(source)) if features_in_rows else read_cells(source)
        # With a sheet, a named column need only be in the sheet.
        roles = {role: name for role, name in (columns or {}).items() if not in_sheet or find_column(cells, name)}
        cells = _with_samples(cells, roles, where, notes)
        aside = {require_column(cells, name, where) for name in clinical} | {
            find_column(cells, name) for name in in_sheet
        }
        if wanted is not None:
            cells = cells.rename(columns={find_column(cells, name) or name: name for name in wanted})
            aside = set(cells.columns) - set(wanted)
        parts.append(_split(cells, aside, where, notes, wanted is not None))
    rows, values = (pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True))
    if repeated := rows["sample"][rows["sample"].duplicated()].unique().tolist():
        raise InputError(
            f"more than one row is called {listing(repeated)}; give each its own name, and a common 'patient'"
        )
    if partial := [name for name in values if any(name not in part for _, part in parts)]:
        notes.append(
            f"{len(partial)} features are not in every table, and are missing for the others: {listing(partial)}"
        )
    features = pd.DataFrame({"feature": values.columns})
    return FeatureMatrix(values.to_numpy(np.float64), rows, features, provenance={"steps": [step("import", notes)]})


def _transposed(cells: pd.DataFrame) -> pd.DataFrame:
    body = cells.iloc[:, 1:].astype("string").T
    return read_cells(body.set_axis(as_text(cells.iloc[:, 0]).fillna(""), axis=1).rename_axis("sample"))


def _with_samples(cells: pd.DataFrame, columns: Mapping[str, str], where: str, notes: list[str]) -> pd.DataFrame:
    cells, renamed = assign_roles(cells, columns, where)
    notes += renamed
    first = cells.columns[0]
    if "sample" not in cells:
        names = as_text(cells[first])
        if names.str.fullmatch(r"-?\d*[.,]\d+", na=False).mean() > 0.5:
            raise InputError(f"{where} has no column of sample names; call one 'sample', or put it first")
        cells = cells.assign(sample=names).drop(columns=[first] if first not in ROLES else [])
        notes.append(f"{where}: the first column ({first or 'unnamed'}) names the samples")
    elif first in ("", "Unnamed: 0"):
        cells = cells.drop(columns=first)
        notes.append(f"{where}: the unnamed first column is taken as row numbers, and left out")
    summaries = as_text(cells["sample"]).str.fullmatch("(?i)(grand )?totals?:?|sum|mean|average|median", na=False)
    if summaries.any():
        notes.append(f"{where}: the row {listing(cells['sample'][summaries])} is a summary, not a sample: left out")
        cells = cells[~summaries].reset_index(drop=True)
    if "" in cells:
        raise InputError(f"{where}: column {cells.columns.get_loc('') + 1} has values but no name")
    if cells["sample"].isna().any():
        raise InputError(f"{where}: row {cells['sample'].isna().idxmax() + 1} under the header has no sample name")
    return cells


def _split(
    cells: pd.DataFrame, aside: set[str | None], where: str, notes: list[str], quiet: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns that describe samples, and the features."""
    numbers = read_numbers(cells.drop(columns=list(ROLES), errors="ignore"), where)
    features = {}
    for name, read in numbers.items():
        bad, good = read.unreadable, np.count_nonzero(np.isfinite(read.values))
        if name in aside or (len(bad) and not good and not quiet):
            continue
        if len(bad):
            raise InputError(
                f"{where}: {name} is {cells[name].iloc[bad[0]]!r} for sample {cells['sample'].iloc[bad[0]]}, "
                "not a number; correct or blank it, or name the column with --clinical"
            )
        features[name] = read.values
    if not features:
        raise InputError(f"{where} has no columns of numbers" + " with the signature's features" * quiet)
    described = [name for name in cells if name not in features]
    if (others := [name for name in described if name not in ROLES]) and not quiet:
        notes.append(f"{where}: these columns describe the samples, and are not features: {listing(others)}")
    return typed_columns(cells[described], numbers), pd.DataFrame(features)


def names_a_feature(path: Path, features: Sequence[str]) -> bool:
    """Is this a table of these features, rather than a spectrum?"""
    if not path.is_file() or path.suffix.lower() in (*EXCEL, ".parquet"):
        return path.is_file()
    try:
        with path.open("rb") as stream:
            head = unpacked(stream, path.name).read(1 << 20).replace(b"\0", b"").lower()
    except UNPACK_ERRORS:
        return False
    return any(name.lower().encode() in head for name in features[:3])
