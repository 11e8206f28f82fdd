"""The record that a store keeps of each step that wrote it."""

from datetime import UTC, datetime
from typing import Any

from .version import __version__


def step(command: str, notes: list[str], **details: Any) -> dict[str, Any]:
    when = datetime.now(UTC).isoformat(timespec="seconds")
    return {"command": command, "msengine": __version__, "time": when, "notes": notes, **details}
