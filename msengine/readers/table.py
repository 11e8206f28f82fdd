"""The one table reader: delimited text, Excel and Parquet, to a frame of text and numbers."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError, listing
from ..output import PathLike
from .content import read_file, to_text

MAX_TABLE_BYTES = 2 << 30
EXCEL = (".xlsx", ".xlsm", ".xls", ".ods")
_HEAD_ROWS = 60


def read_cells(source: PathLike | pd.DataFrame) -> pd.DataFrame:
    """The table under its header, without titles, empty rows or empty columns.

    Cells are trimmed text, or null where blank, so identifiers keep their spelling. Only Parquet
    files and frames have typed numbers, which stay numbers.
    """
    if isinstance(source, pd.DataFrame):
        return _tidy(*_frame_columns(source), "the table")
    path = Path(source)
    data = read_file(path, MAX_TABLE_BYTES)
    try:
        if path.suffix.lower() == ".parquet":
            names, columns = _frame_columns(pd.read_parquet(io.BytesIO(data)))
        else:
            names, columns = _delimited(_workbook_text(data) if path.suffix.lower() in EXCEL else to_text(data))
    except (InputError, pa.ArrowException, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    return _tidy(names, columns, str(path))


def _frame_columns(frame: pd.DataFrame) -> tuple[list[str], list[Any]]:
    if frame.index.name is not None or frame.index.dtype == object:
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    columns = [
        pa.array(column if column.dtype.kind == "f" else column.astype("string"), from_pandas=True)
        for _, column in frame.items()
    ]
    return [str(name) for name in frame.columns], columns


def _workbook_text(data: bytes) -> str:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = (book.get_sheet_by_name(name).to_python() for name in book.sheet_names)
        rows = next((rows for rows in sheets if len(rows) > 1 and len(rows[0]) > 1), [])
    except CalamineError as error:
        raise InputError(f"not a readable workbook ({error})") from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    )
    return text.getvalue()


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _head(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the offset at which it ends."""
    end = 0

    def lines() -> Any:
        nonlocal end
        for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
            end = line.end()
            yield line[0]

    rows = ((end, row) for row in csv.reader(lines(), delimiter=separator) if _filled(row))
    try:
        return list(itertools.islice(rows, _HEAD_ROWS))
    except csv.Error:  # under the wrong separator, a long line is one endless field
        return []


def _layout(text: str) -> tuple[str, int, list[str], int]:
    """The separator under which most rows are equally long; the header's end and names; the rows' length."""
    options = []
    for preference, separator in enumerate(",|;\t"):
        head = _head(text, separator)
        lengths = Counter(len(row) for _, row in head if len(row) > 1)
        if lengths:
            width, agreeing = max(lengths.items(), key=lambda item: item[::-1])
            options.append((agreeing, preference, separator, width, head))
    if not options or 2 * max(options)[0] < len(_head(text, ",")) - 8:
        options = [(0, 0, ",", 1, _head(text, ","))]
    _, _, separator, width, head = max(options)
    fullest = max((_filled(row[:width]) for _, row in head), default=0)
    for (end, row), (_, following) in zip(head, [*head[1:], (0, [])], strict=False):
        # A title fills a cell or two; a header may leave only the corner blank, or leave it out.
        corner = _filled(row) == fullest - 1 and (not row[0].strip() or len(row) == width - 1)
        above_words = _filled(following) == fullest and not any(
            re.fullmatch(r"[-+\d.,eE ]*\d\s*", c) for c in following
        )
        mostly_filled = _filled(row) > 0.6 * fullest or corner
        if len(row) >= width - 1 and (_filled(row) >= fullest or (mostly_filled and not above_words)):
            return separator, end, [""] * (width - len(row)) + row, width
    raise InputError("it holds no table")


def _delimited(text: str) -> tuple[list[str], list[Any]]:
    from pyarrow import csv as arrow_csv

    if "\0" in text[:4096]:
        raise InputError("it is not a table in text, Excel or Parquet")
    text = re.sub(r"\A\"?sep=.\"?\s", "", text)  # Excel's hint
    separator, start, header, width = _layout(text)
    if _filled(header[width:]):
        raise InputError(f"the header has {len(header)} columns, but most rows have {width}")
    body = text[start:].encode()
    if not body.strip():
        raise InputError("it has a header but no rows")
    ragged = []

    def note_ragged(row: Any) -> str:
        if row.text.strip(f' \t"{separator}') and not row.text.startswith("#"):
            ragged.append(row)
        return "skip"

    keys = [str(i) for i in range(width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(column_names=keys, block_size=1 << 26, use_threads=False),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=note_ragged),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
    )
    if ragged:
        row = ragged[0]
        raise InputError(f"the row {row.text[:40]!r} has {row.actual_columns} cells, but the header has {width}")
    return header[:width], table.columns


def _trimmed(column: Any) -> Any:
    if pa.types.is_floating(column.type):
        return pc.cast(column, pa.float64())
    text = pc.utf8_trim_whitespace(pc.cast(column, pa.string()))
    if pc.any(pc.starts_with(text, "'")).as_py():  # undo the guard that `write_table` puts before formulas
        text = pc.replace_substring_regex(text, "^'([-+=@])", r"\1")
    return pc.if_else(pc.equal(text, ""), None, text)


def _tidy(names: list[str], columns: list[Any], where: str) -> pd.DataFrame:
    names = [name or "" for name in _trimmed(pa.array(names, pa.string())).to_pylist()]
    kept = [
        (name, column)
        for name, column in zip(names, map(_trimmed, columns), strict=True)
        if name or column.null_count < len(column)
    ]
    repeated = [name or "(blank)" for name, count in Counter(name for name, _ in kept).items() if count > 1]
    if repeated:
        raise InputError(f"{where}: more than one column is called {listing(repeated)}")
    frame = pa.table(dict(kept)).to_pandas(types_mapper=pd.ArrowDtype).dropna(how="all")
    if frame.empty:
        raise InputError(f"{where}: it has no rows")
    return frame.reset_index(drop=True)


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    """The column of that name, in any letter case and with spaces or underscores, if only one fits."""
    if name in frame.columns:
        return name
    wanted = _folded(name)
    fitting = [column for column in frame.columns if _folded(column) == wanted]
    return fitting[0] if len(fitting) == 1 else None


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def require_column(frame: pd.DataFrame, name: str, where: str) -> str:
    column = find_column(frame, name)
    if column is None:
        raise InputError(f"{where} has no column {name!r}; it has {listing(frame.columns, 20)}")
    return column
