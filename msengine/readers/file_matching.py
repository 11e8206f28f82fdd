"""Matching spectra to the rows of a sample sheet, however the sheet spells their paths."""

from collections import defaultdict
from collections.abc import Sequence

from ..errors import InputError, listing
from .sheet import Sheet
from .sources import Source, stem
from .table import require_column

Parts = tuple[str, ...]


def _parts(path: str) -> Parts:
    plain = stem(path.replace("\\", "/").rstrip("/")).casefold().removesuffix(".gz")
    return tuple(part.strip() for part in plain.split("/") if part not in ("", ".", ".."))


def _shared_ending(first: Parts, second: Parts) -> int:
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))


class FileMatcher:
    """A row belongs to the file whose path ends most like its `file` cell."""

    def __init__(self, sheet: Sheet, sources: Sequence[Source]) -> None:
        self._sheet, self._sources = sheet, sources
        self._by_ending: dict[str, list[tuple[Parts, int]]] = defaultdict(list)
        self._cells = sheet.rows[require_column(sheet.rows, "file", sheet.name)].tolist()
        for row, cell in enumerate(self._cells):
            if cell and (parts := _parts(cell)):
                self._by_ending[parts[-1]].append((parts, row))
        claims: dict[int, list[tuple[tuple[int, bool], str]]] = defaultdict(list)
        for source in sources:
            if best := self._best("/".join(source.parts)):
                claims[best[1]].append((best[0], source.name))
        self._rows: dict[str, int] = {}
        for row, claimants in claims.items():
            closest = max(claimants)[0]
            names = [name for closeness, name in claimants if closeness == closest]
            if len(names) > 1:
                raise InputError(f"{sheet.name}: {self._cells[row]!r} could be {listing(names)}; add its folder")
            self._rows[names[0]] = row

    def _best(self, location: str) -> tuple[tuple[int, bool], int] | None:
        parts, file = _parts(location), location.rpartition("/")[2].casefold()
        options = [
            ((_shared_ending(parts, written), self._cells[row].casefold().endswith(file)), row)
            for written, row in self._by_ending.get(parts[-1] if parts else "", [])
        ]
        if not options:
            return None
        closest, row = max(options)
        tied = [other for closeness, other in options if closeness == closest]
        if len(tied) > 1 and len(self._sheet.rows.iloc[tied].drop_duplicates()) > 1:
            raise InputError(f"{self._sheet.name}: more than one row fits the file {self._cells[row]!r}")
        return closest, row

    def row_of(self, source: Source, name: str) -> int | None:
        """The row of one spectrum. One of several in a file has its own row, or else the file's."""
        scan = name.removeprefix(source.name)
        best = self._best("/".join(source.parts) + scan) if scan else None
        return best[1] if best else self._rows.get(source.name)

    def sources_of(self, rows: set[int]) -> list[Source]:
        """The files that may hold the spectra of these rows."""
        files = {_parts(self._cells[row].rpartition("#")[0])[-1:] for row in rows if "#" in (self._cells[row] or "")}
        return [s for s in self._sources if self._rows.get(s.name) in rows or _parts(s.name)[-1:] in files]
