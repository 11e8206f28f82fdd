"""The samples that enter an analysis, and an account of those that do not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from .errors import InputError, listing
from .matrix import FeatureMatrix
from .outcomes import Outcome, fold, folded_text, numeric_column, read_response
from .readers.sheet import SheetLike, read_sheet
from .readers.table import find_column, require_column
from .stats.dataset import Dataset
from .store import StoreLike, read_store

_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)"


@dataclass(frozen=True)
class Cohort:
    matrix: FeatureMatrix  # the analysed samples
    data: Dataset
    left_out: dict[str, list[str]]  # sample names by reason
    notes: list[str]
    everyone: FeatureMatrix


def read_samples(store: StoreLike, samples: SheetLike | None) -> tuple[FeatureMatrix, list[str]]:
    """A store by sample, with a later sheet's columns, and notes on the join."""
    matrix = read_store(store).by_sample()
    return (matrix, []) if samples is None else matrix.with_sheet(read_sheet(samples))


def sample_column(matrix: FeatureMatrix, name: str) -> pd.Series:
    """A column of the sample table, or else of the imported table, indexed by sample."""
    table = matrix.rows
    if find_column(table, name) is None and find_column(matrix.to_frame(), name):
        table = matrix.to_frame()
    column = require_column(table, name, "the sample table")
    if torn := matrix.conflicts.get(column):
        raise InputError(f"the replicates of sample {listing(torn)} disagree on {column}; correct the sheet")
    return pd.Series(table[column].to_numpy(), matrix.rows["sample"].to_numpy(), name=column)


def rows_where(matrix: FeatureMatrix, condition: str) -> Array:
    """The samples that meet COL=VALUE, COL=A,B, COL=LOW..HIGH (ends included), or !=, <, <=, >, >=."""
    parts = re.fullmatch(r"\s*(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.+?)\s*", condition)
    if parts is None:
        raise InputError(f"cannot read the condition {condition!r}; write COLUMN=VALUE or COLUMN=LOW..HIGH")
    name, sign, value = parts.groups()
    column = sample_column(matrix, name)
    if sign[0] in "<>":
        if not re.fullmatch(_NUMBER, value):
            raise InputError(f"the condition {condition!r} must compare with a number")
        compare = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}[sign]
        return compare(numeric_column(column), float(value))
    words = folded_text(column)
    present = set(words.dropna())
    span = re.fullmatch(rf"({_NUMBER})\s*(?:\.\.|:|-)\s*({_NUMBER})", value)
    if span and fold(value) not in present:
        numbers = numeric_column(column)
        inside = (numbers >= float(span[1])) & (numbers <= float(span[2]))
    else:
        wanted = [fold(value)] if fold(value) in present else [fold(part) for part in value.split(",")]
        if absent := [word for word in wanted if word not in present]:
            raise InputError(f"no sample has {name} = {listing(absent)}; its values are {listing(sorted(present))}")
        inside = words.isin(wanted).to_numpy()
    return ~inside & words.notna().to_numpy() if sign == "!=" else inside


def make_cohort(
    store: StoreLike, outcome: Outcome, samples: SheetLike | None = None, where: str | Sequence[str] = ()
) -> Cohort:
    everyone, notes = read_samples(store, samples)
    reasons = np.full(len(everyone.rows), "", object)
    for condition in [where] if isinstance(where, str) else where:
        reasons[(reasons == "") & ~rows_where(everyone, condition)] = f"outside {condition}"
    inside = np.flatnonzero(reasons == "")
    if not len(inside):
        raise InputError("no sample meets every condition")
    columns = [sample_column(everyone, name) for name in outcome.columns]
    response, reasons[inside] = read_response(outcome, [column.iloc[inside] for column in columns])

    is_outcome = everyone.features["feature"].map(fold).isin([fold(column.name) for column in columns]).to_numpy()
    if is_outcome.any():
        notes.append(
            f"{listing(everyone.features['feature'][is_outcome])} is the outcome, so not a feature; "
            "name any other clinical columns of the table with `import --clinical`"
        )
        everyone = everyone.take(features=~is_outcome)
    reasons[(reasons == "") & ~everyone.has_data] = "no usable data"
    names = everyone.rows["sample"]
    left_out = {reason: names[reasons == reason].tolist() for reason in dict.fromkeys(reasons) if reason}
    notes += [f"{len(who)} samples left out, {reason}: {listing(who, 4)}" for reason, who in left_out.items()]
    matrix, response = everyone.take(reasons == ""), response.take(reasons[inside] == "")
    if not response.event.any():
        kind = "cases" if response.time is None else "events"
        raise InputError(f"there are no {kind} among the {len(response)} usable samples")
    if response.time is None and response.event.all():
        raise InputError(f"there are no controls among the {len(response)} usable samples")

    data = Dataset.of(matrix.values, response, _patients(matrix))
    if len(data.unit_response) < len(response):
        notes.append(
            f"samples of one patient with one outcome are averaged for the tests, so that each counts once: "
            f"{len(response)} samples make {len(data.unit_response)}"
        )
    return Cohort(matrix, data, left_out, notes, everyone)


def _patients(matrix: FeatureMatrix) -> Array | None:
    if "patient" not in matrix.rows:
        return None
    patient = sample_column(matrix, "patient")
    return np.where(patient.notna(), "patient " + folded_text(patient).astype(str), "sample " + patient.index)
