"""Olink's files, recognised by their content."""

from ..delimited import TextTable
from ..table import Table, open_tables, reading, table_name
from .long import read_long
from .readings import Readings
from .wide import read_wide

__all__ = ["read_olink"]


def read_olink(source: Table, jobs: int | None = None) -> Readings | None:
    """The file's readings, or None if it is not in one of Olink's layouts."""
    found = []
    with reading(source):
        for table in open_tables(source):
            readings = read_wide(table) if isinstance(table, TextTable) else None
            if readings := readings or read_long(table, jobs):
                found.append((table.title, readings))
    if not found:
        return None
    # A workbook may hold the same samples again, as linear values or after editing.
    title, readings = min(found, key=lambda item: ("log2", "linear", "concentration").index(item[1].unit))
    readings.name = table_name(source)
    if others := [name for name, _ in found if name != title]:
        readings.notes.append(
            f"the sheet {title!r} was read, and not {', '.join(others)}; save any that you need alone"
        )
    return readings
