"""Summaries go to standard output; progress and notes to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec


def report(
    summary: dict[str, Any], lines: Iterable[str], notes: Iterable[str], as_json: bool, *written: object
) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    if as_json:
        print(msgspec.json.encode(summary, enc_hook=lambda value: value.item()).decode())
    else:
        print("\n".join([*lines, *(f"Wrote {path}" for path in written if path)]))


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
