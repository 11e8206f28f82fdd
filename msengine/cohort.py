"""The samples that enter an analysis, and an account of those that do not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from msengine_kernels.jit import Array

from .clinical.risk_models import MODELS, model_risk
from .covariates import Design, Names, column_name, covariate, covariate_notes, split_names
from .errors import InputError, listing
from .matrix import QC_PREFIX, FeatureMatrix
from .outcomes import Outcome, fold, folded_text, numeric_column, read_response
from .readers.sheet import SheetLike, read_sheet
from .readers.table import find_column, require_column
from .stats.dataset import Dataset
from .store import StoreLike, read_store

_COMPARED, _TELLING = 200, 8  # features
_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class Cohort:
    matrix: FeatureMatrix  # the analysed samples
    data: Dataset
    covariates: pd.DataFrame
    left_out: dict[str, list[str]]  # sample names by reason
    notes: list[str]
    everyone: FeatureMatrix
    spectra: pd.DataFrame | None  # the store's rows, where they are spectra
    outcome_columns: list[str]

    @property
    def flow(self) -> pd.DataFrame:
        """The samples from received to analysed."""
        steps = [("samples received", len(self.everyone.rows), "")]
        steps += [(f"left out: {reason}", len(who), ", ".join(who)) for reason, who in self.left_out.items()]
        steps += [
            ("samples analysed", len(self.matrix.rows), ""),
            ("patients analysed", self.data.patient_of_unit.max() + 1, ""),
        ]
        return pd.DataFrame(steps, columns=["step", "count", "samples"])

    @property
    def clinical(self) -> pd.DataFrame:
        """What the sheet says about each unit, apart from names and the outcome."""
        others = ["sample", "patient", "spectra", "spectra_rejected", *self.outcome_columns, *self.matrix.conflicts]
        others += [name for name in self.matrix.rows if name.startswith(QC_PREFIX)]
        return (
            self.matrix.rows.drop(columns=others, errors="ignore").iloc[self.data.first_samples].reset_index(drop=True)
        )


def read_samples(store: StoreLike, samples: SheetLike | None) -> tuple[FeatureMatrix, list[str]]:
    """A store by sample, with a later sheet's columns, and notes on the join."""
    matrix = read_store(store).by_sample()
    return (matrix, []) if samples is None else matrix.with_sheet(read_sheet(samples))


def sample_column(matrix: FeatureMatrix, name: str) -> pd.Series:
    """A column of the sample table, or else of the imported table, indexed by sample."""
    table = matrix.rows
    if find_column(table, name) is None and find_column(matrix.to_frame(), name):
        table = matrix.to_frame()
    column = find_column(table, f"{name}_in_sheet") if find_column(table, name) is None else None
    column = column or require_column(table, name, "the sample table")
    if torn := matrix.conflicts.get(column):
        raise InputError(f"the replicates of sample {listing(torn)} disagree on {column}")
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


def reference_rows(matrix: FeatureMatrix, condition: str | None) -> Array:
    """The samples that meet the condition, or else those whose role is reference."""
    if condition:
        return rows_where(matrix, condition)
    if "role" not in matrix.rows:
        return np.zeros(len(matrix.rows), bool)
    return folded_text(matrix.rows["role"]).isin(("reference", "qc")).to_numpy()


def read_covariates(matrix: FeatureMatrix, names: Names) -> pd.DataFrame:
    """Numbers or categories, by sample. A published model's name stands for its log odds."""
    columns = []
    for name in split_names(names):
        if name.lower() in MODELS and find_column(matrix.rows, name) is None:
            chance = model_risk(name.lower(), matrix.rows, matrix.conflicts)
            columns.append(np.log(chance / (1 - chance)).rename(name.lower()))
        else:
            columns.append(covariate(sample_column(matrix, column_name(name)), name))
    return pd.DataFrame({column.name: column.to_numpy() for column in columns}, matrix.rows.index)


def make_cohort(
    store: StoreLike,
    outcome: Outcome,
    samples: SheetLike | None = None,
    where: str | Sequence[str] = (),
    covariates: Names = (),
    unusable: Array | None = None,
    reference: str | None = None,
) -> Cohort:
    """`unusable` may give, for each sample, a reason to leave it out."""
    stored = read_store(store)
    everyone, notes = read_samples(stored, samples)
    reasons = np.full(len(everyone.rows), "", object)
    for condition in [where] if isinstance(where, str) else where:
        reasons[(reasons == "") & ~rows_where(everyone, condition)] = f"outside {condition}"
    reasons[(reasons == "") & reference_rows(everyone, reference)] = "reference material"
    inside = np.flatnonzero(reasons == "")
    if not len(inside):
        raise InputError("no sample meets every condition")
    columns = [sample_column(everyone, name) for name in outcome.columns]
    response, reasons[inside] = read_response(outcome, [column.iloc[inside] for column in columns])

    adjusters = read_covariates(everyone.take(inside), covariates).set_axis(inside)
    if clash := [column.name for column in columns if column.name in adjusters]:
        raise InputError(f"{clash[0]} is the outcome, so it cannot be a covariate")
    not_features = [fold(name) for name in (*(column.name for column in columns), *adjusters)]
    if (clinical := everyone.features["feature"].map(fold).isin(not_features).to_numpy()).any():
        notes.append(
            f"{listing(everyone.features['feature'][clinical])} is the outcome or a covariate, so not a feature; "
            "name any other clinical columns of the table with `import --clinical`"
        )
        moved = everyone.to_frame().loc[:, clinical].reset_index(drop=True)
        everyone = replace(everyone.take(features=~clinical), rows=everyone.rows.assign(**moved))
        if everyone.features.empty:
            raise InputError("the table has no features besides the outcome and the covariates")
    if unusable is not None:
        reasons = np.where(reasons == "", unusable, reasons)
    reasons[(reasons == "") & ~everyone.has_data] = "no usable data"
    for name, column in adjusters.items():
        reasons[inside[(reasons[inside] == "") & column.isna()]] = f"{name} is missing"
    names = everyone.rows["sample"]
    left_out = {reason: names[reasons == reason].tolist() for reason in dict.fromkeys(reasons) if reason}
    notes += [f"{len(who)} samples left out, {reason}: {listing(who, 4)}" for reason, who in left_out.items()]
    matrix, response = everyone.take(reasons == ""), response.take(reasons[inside] == "")
    if not response.event.any():
        kind = "cases" if response.time is None else "events"
        raise InputError(f"there are no {kind} among the {len(response)} usable samples")
    if response.time is None and response.event.all():
        raise InputError(f"there are no controls among the {len(response)} usable samples")

    adjusters = adjusters[reasons[inside] == ""].reset_index(drop=True)
    notes += covariate_notes(adjusters)
    data = Dataset.of(matrix.values, response, _patients(matrix, notes), Design.of(adjusters).values)
    if len(data.unit_response) < len(response):
        notes.append(
            f"samples of one patient with one outcome are averaged for the tests, so that each counts once: "
            f"{len(response)} samples make {len(data.unit_response)}"
        )
    spectra = stored.rows if stored.level == "spectrum" else None
    return Cohort(matrix, data, adjusters, left_out, notes, everyone, spectra, [column.name for column in columns])


def _patients(matrix: FeatureMatrix, notes: list[str]) -> Array:
    """Whose each sample is. Copies of one row under several names must not meet across folds either."""
    samples = matrix.rows["sample"].to_numpy()
    keys = "sample " + samples
    if "patient" in matrix.rows:
        patient = sample_column(matrix, "patient")
        keys = np.where(patient.notna(), "patient " + folded_text(patient).astype(str), keys)
    head = np.nan_to_num(np.ascontiguousarray(matrix.values[:, :_COMPARED], np.float64))
    odd = 2 * np.arange(head.shape[1], dtype=np.uint64) + 1
    alike = np.flatnonzero(pd.Series(head.view(np.uint64) @ odd).duplicated(keep=False))  # a quick first sieve
    suspects = pd.DataFrame(matrix.values[alike, :_COMPARED], alike)
    suspects = suspects[(suspects % 1 > 0).sum(axis=1) >= _TELLING]  # rows of whole numbers may be equal by chance
    copies = suspects[suspects.duplicated(keep=False)]
    named_apart = []
    for rows in copies.groupby(pd.util.hash_pandas_object(copies, index=False)).groups.values():
        if len(set(keys[rows])) > 1:
            keys[np.isin(keys, keys[rows])] = keys[rows[0]]
            named_apart += samples[rows].tolist()
    if named_apart:
        notes.append(
            f"{len(named_apart)} samples have the very values of another, and count as its patient: "
            f"{listing(named_apart)}"
        )
    return keys
