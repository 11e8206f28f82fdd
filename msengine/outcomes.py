"""What is to be predicted, and reading it from the sample table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from .errors import InputError, listing
from .readers.numbers import as_text

_EVENT_WORDS = {
    **dict.fromkeys(("1", "yes", "y", "true", "t", "dead", "deceased", "died", "death", "event", "1:deceased"), 1.0),
    **dict.fromkeys(("0", "no", "n", "false", "f", "alive", "living", "censored", "0:living"), 0.0),
}


@dataclass(frozen=True)
class Survival:
    """Columns of time and event. A `horizon` turns them into a label: an event by that time, or none."""

    time: str
    event: str
    horizon: float | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.time, self.event


@dataclass(frozen=True)
class Label:
    """A column, and its values for cases and for controls. Other values are left out."""

    column: str
    positive: str
    negative: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


Outcome = Survival | Label


@dataclass(frozen=True)
class Response:
    """An outcome as arrays. Without `time`, `event` marks the cases."""

    event: Array
    time: Array | None = None

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: Any) -> "Response":
        return Response(self.event[rows], None if self.time is None else self.time[rows])


def read_response(outcome: Outcome, columns: list[pd.Series]) -> tuple[Response, Array]:
    """The response of every row, and for each the reason why it cannot be used, or ''."""
    if isinstance(outcome, Label):
        return _read_label(outcome, columns[0])
    time, event = numeric_column(columns[0]), yes_or_no(columns[1])
    if (time < 0).any():
        raise InputError(f"{outcome.time} is negative for sample {listing(columns[0].index[time < 0])}")
    reasons = np.where(np.isnan(time) | np.isnan(event), "no time or event", "").astype(object)
    if outcome.horizon is None:
        return Response(event == 1, time), reasons
    if not outcome.horizon > 0:
        raise InputError("the horizon must be above zero")
    reasons[(event == 0) & (time < outcome.horizon)] = "censored before the horizon"
    return Response((event == 1) & (time <= outcome.horizon)), reasons


def numeric_column(column: pd.Series) -> Array:
    values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    bad = column[~np.isfinite(values) & column.notna()]
    if len(bad):
        raise InputError(f"{column.name} is {bad.iloc[0]!r} for sample {bad.index[0]}; it must be a number or blank")
    return values


def folded_text(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(as_text(column))
    return pd.Series(np.array([*map(fold, distinct), None], object)[codes], column.index, object, column.name)


def fold(value: object) -> str:
    """Values compare equal whatever their letter case, and 1.0 equals 1."""
    text = str(value).strip().casefold()
    return text.removesuffix(".0") if text.removesuffix(".0").isdigit() else text


def yes_or_no(column: pd.Series) -> Array:
    """1, 0 or NaN."""
    words = folded_text(column)
    values = set(words.dropna())
    if values <= {"1", "2"} and "2" in values:
        raise InputError(f"{column.name} is coded 1 and 2, and either could mean yes; recode it as 0 and 1")
    if unknown := values - set(_EVENT_WORDS):
        raise InputError(f"{column.name} holds {listing(sorted(unknown))}; write 1/0, yes/no, true/false or dead/alive")
    return words.map(_EVENT_WORDS).to_numpy(np.float64)


def _read_label(label: Label, column: pd.Series) -> tuple[Response, Array]:
    words, positive = folded_text(column), fold(label.positive)
    values = sorted(set(words.dropna()))
    for wanted in (label.positive, label.negative):
        if wanted is not None and fold(wanted) not in values:
            raise InputError(f"no sample has {label.column} = {wanted}; its values are {listing(values)}")
    others = [value for value in values if value != positive]
    if label.negative is None and len(others) > 1:
        raise InputError(
            f"{label.column} has more than two values ({listing(values)}); name the controls with --negative"
        )
    negative = others[:1] if label.negative is None else [fold(label.negative)]
    if negative == [positive]:
        raise InputError("the positive and the negative value are the same")
    reasons = np.where(
        words.isin([positive, *negative]), "", f"{label.column} is " + words.fillna("missing").astype(str)
    )
    return Response((words == positive).to_numpy()), reasons.astype(object)
