"""Clinical columns as the variables of a model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from .errors import InputError, listing
from .outcomes import folded_text, numeric_column
from .readers.numbers import as_text

MAX_LEVELS = 100
# These are categories even when numbered: plate 4 is not twice plate 2.
BATCH_NAMES = re.compile(r"plate|day|site|batch|series|cent(re|er)|cohort", re.IGNORECASE)
_RARE_LEVEL, _FEW_LEVELS = 5, 10
Names = str | Sequence[str]


def split_names(names: Names) -> list[str]:
    """Names given as a list, with commas between them, or both."""
    parts = (part.strip() for item in ([names] if isinstance(names, str) else names) for part in item.split(","))
    return list(dict.fromkeys(filter(None, parts)))


def column_name(name: str) -> str:
    """factor(ecog) asks for the numbers in the column ecog to be taken as categories."""
    return re.sub(r"^factor\((.+)\)$", r"\1", name)


def spelled_alike(column: pd.Series) -> pd.Series:
    """Text in which values that differ only in letter case take their first spelling."""
    text, folded = as_text(column), folded_text(column)
    return folded.map(dict(zip(folded[::-1], text[::-1], strict=True))).astype(object).where(folded.notna(), None)


def covariate(column: pd.Series, name: str) -> pd.Series:
    """Numbers, or text for categories. Numbers with a stray word among them are an error."""
    if name == column_name(name) and not BATCH_NAMES.fullmatch(name):
        is_number = pd.to_numeric(column.dropna(), errors="coerce").notna()
        if is_number.all() or (is_number.mean() > 0.5 and column.nunique() > _FEW_LEVELS):
            return pd.Series(numeric_column(column), column.index, name=column.name)
    levels = spelled_alike(column)
    if levels.nunique() > MAX_LEVELS:
        raise InputError(f"{column.name} has {levels.nunique()} categories; a covariate may have {MAX_LEVELS}")
    return levels


@dataclass(frozen=True)
class Design:
    """Variables in columns. A categorical term has one for each level but its commonest, the reference."""

    values: Array
    terms: list[str]
    levels: list[str | None]
    references: dict[str, str]

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Design":
        """From columns made by `covariate`, with nothing missing."""
        columns, references = [np.empty((len(table), 0))], {}
        terms: list[str] = []
        levels: list[str | None] = []
        for name, column in table.items():
            others: list[str | None] = [None]
            if column.dtype == object:
                counts = column.value_counts().sort_index()
                references[name] = counts.idxmax()
                others = counts.index.drop(references[name]).tolist()
            columns += [np.c_[column if level is None else column == level] for level in others]
            terms, levels = terms + [name] * len(others), levels + others
        return cls(np.hstack(columns).astype(np.float64), terms, levels, references)

    @classmethod
    def join(cls, parts: Sequence["Design"]) -> "Design":
        return cls(
            np.hstack([part.values for part in parts]),
            [term for part in parts for term in part.terms],
            [level for part in parts for level in part.levels],
            {term: level for part in parts for term, level in part.references.items()},
        )

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.terms))

    @property
    def labels(self) -> list[str]:
        return [
            term
            if level is None
            else f"{term}: {level}" + (f" vs {self.references[term]}" if term in self.references else "")
            for term, level in zip(self.terms, self.levels, strict=True)
        ]

    def only(self, names: Iterable[str]) -> "Design":
        keep = np.flatnonzero([term in set(names) for term in self.terms])
        return Design(
            self.values[:, keep], [self.terms[j] for j in keep], [self.levels[j] for j in keep], self.references
        )

    def interaction(self, first: str, second: str) -> "Design":
        a, b = self.only([first]), self.only([second])
        # Numbers are centred, so that each main effect holds at the other's mean and not at age zero.
        x, y = (part.values - part.values.mean(axis=0) * (part.levels == [None]) for part in (a, b))
        values = (x[:, :, None] * y[:, None, :]).reshape(len(self.values), -1)
        levels = [", ".join(filter(None, (i, j))) or None for i in a.levels for j in b.levels]
        return Design(values, [f"{first} x {second}"] * len(levels), levels, {})


def covariate_notes(table: pd.DataFrame) -> list[str]:
    notes = []
    for name, column in table.items():
        counts = column.value_counts()
        if len(counts) == 1:
            notes.append(f"{name} is the same for everyone, so it adjusts for nothing")
        elif column.dtype == object and len(rare := counts[counts < _RARE_LEVEL]):
            shown = listing(f"{level} ({count})" for level, count in rare.items())
            notes.append(
                f"{name} has rare levels, kept as categories of their own: {shown}. Blank any that mean unknown"
            )
    return notes
