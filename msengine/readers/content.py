"""A file's bytes and text."""

import io
import os
import zlib
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from isal import igzip, isal_zlib

from ..errors import InputError

UNPACK_ERRORS: tuple[Any, ...] = (OSError, EOFError, zlib.error, isal_zlib.error, BadZipFile, InputError)


def unpacked(stream: IO[bytes], name: str) -> IO[bytes]:
    return igzip.open(stream) if name.lower().endswith(".gz") else stream


def read_limited(stream: IO[bytes], limit: int) -> bytes:
    if isinstance(stream, io.FileIO) and 0 < os.fstat(stream.fileno()).st_size <= limit:
        return stream.readall()  # one buffer of the right size
    parts, size = [], 0
    while part := stream.read(1 << 20):
        size += len(part)
        if size > limit:
            raise InputError(f"too large: over the limit of {limit >> 20} MB unpacked")
        parts.append(part)
    return b"".join(parts)


def read_file(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as stream:
            return read_limited(unpacked(stream, path.name), limit)
    except UNPACK_ERRORS as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def to_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or Windows text."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
