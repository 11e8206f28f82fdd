"""Spectra exported as columns of text."""

import re
from dataclasses import dataclass

import numpy as np

from msengine_kernels.parse import parse_pairs

from ..errors import BadSpectrum
from .content import to_text
from .spectrum import MAX_POINTS, MIN_POINTS, PEAK_LIST, Spectrum

_HEAD_BYTES = 1 << 16
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")
_NUMBER = re.compile(rb'[ "]*[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?[ "]*')
_QUOTED_OR_PLAIN = re.compile(rb' *"[^"]*"|[^,]+')
_MZ_NAME = re.compile(r"m\s*/\s*z|(?<![a-z])(mz|m[._]z|da|daltons?)(?![a-z])|mass", re.IGNORECASE)
_INTENSITY_NAME = re.compile(r"intens|abundance|counts?|signal|height|^\W*(int|i|y)\W*$", re.IGNORECASE)
_PEAK_LIST_NAME = re.compile(rb"area|s\s*/\s*n|fwhm|centroid", re.IGNORECASE)


@dataclass(frozen=True)
class _Row:
    separator: bytes
    fields: list[bytes]


def _split(line: bytes, separator: bytes) -> list[bytes]:
    line = line.rstrip(b"\r\n \t" + separator)
    if separator == b"," and b'"' in line:
        return _QUOTED_OR_PLAIN.findall(line)
    return line.split() if separator == b" " else line.split(separator)


def _as_numbers(line: bytes) -> _Row | None:
    if len(line) < 500:
        for separator in (b";", b"\t", b",", b"|", b" "):
            fields = _split(line, separator)
            if len(fields) > 1 and all(_NUMBER.fullmatch(field) for field in fields):
                return _Row(b" " if separator == b"\t" else separator, fields)
    return None


def _first_rows(data: bytes) -> tuple[bytes, int, _Row]:
    """The header line, and the offset and fields of the first of two rows of numbers in a row."""
    header, previous = b"", None
    for line in _LINE.finditer(data[: data.rfind(b"\n", 0, _HEAD_BYTES) + 1] or data[:_HEAD_BYTES] + b"\n"):
        if not line[0].strip(b'\r\n \t,;"'):
            continue
        row = _as_numbers(line[0])
        if previous and (row or line[0][:1].isdigit()):
            return header, *previous
        if row:
            previous = line.start(), row
        else:
            header, previous = line[0], None
    raise BadSpectrum("unreadable: it holds no columns of m/z and intensity")


def _columns(header: bytes, row: _Row, data: bytes, start: int) -> tuple[int, int, int]:
    """Positions of m/z and intensity: by name, else the first two after a row number."""
    count = len(row.fields)
    if count > 2 and _PEAK_LIST_NAME.search(header):
        raise BadSpectrum(PEAK_LIST)
    separator = b"\t" if row.separator == b" " and b"\t" in header else row.separator
    names = [name.decode("latin-1") for name in header.lstrip(b"# ").rstrip().split(separator)]
    if len(names) == count - 1:  # R leaves the column of row names unnamed
        names.insert(0, "")
    mz = [i for i, name in enumerate(names) if _MZ_NAME.search(name)]
    intensity = [i for i, name in enumerate(names) if _INTENSITY_NAME.search(name) and i not in mz]
    if len(names) == count and len(mz) == len(intensity) == 1:
        return mz[0], intensity[0], count
    if count == 2:
        return 0, 1, 2
    if count == 3 and row.fields[0].strip(b' "') in (b"0", b"1"):
        return 1, 2, 3
    if data.count(b"\n", start) < MIN_POINTS:
        raise BadSpectrum(PEAK_LIST)
    raise BadSpectrum(f"unreadable: {count} columns of numbers; name one 'm/z' and one 'intensity'")


def _decimal_mark(data: bytes, start: int, row: _Row) -> int:
    sample = data[start : start + 2000]
    commas = re.search(rb'"-?\d+,\d+"', sample) if row.separator == b"," else b"," in sample
    return ord(",") if commas and b"." not in sample else ord(".")


def parse_text_spectrum(data: bytes) -> Spectrum:
    if b"\0" in data[:64]:  # the kernel reads one byte a character
        data = to_text(data).encode()
    data = data.removeprefix(b"\xef\xbb\xbf")
    if not data or data.isspace():
        raise BadSpectrum("empty: it holds no data points")
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"
    header, start, row = _first_rows(data)
    columns = _columns(header, row, data, start)
    room = min(len(data) // 4, MAX_POINTS) + 1
    mz, intensity = np.empty(room), np.empty(room, np.float32)
    text, decimal = np.frombuffer(data, np.uint8), _decimal_mark(data, start, row)
    count, stop = parse_pairs(text, start, row.separator[0], decimal, columns, mz, intensity)
    if count <= MAX_POINTS and stop < len(data) and not _is_footer(data[stop:]):
        number = len(_LINE.findall(data[:stop])) + 1
        shown = data[stop : stop + 40].splitlines()[0].decode("ascii", "replace")
        raise BadSpectrum(f"unreadable: line {number} is not {columns[2]} numbers: {shown!r}")
    return Spectrum.from_arrays(mz[:count], intensity[:count])


def _is_footer(rest: bytes) -> bool:
    """A few closing lines of words, such as END, hide no data."""
    return len(rest) < 2000 and not any(re.match(rb'[\s",;]*[-+.\d]', line) for line in rest.splitlines())
