"""Recognising a signature's own training samples, although it holds none of their names."""

import contextlib
import hashlib

import numpy as np

from msengine_kernels.jit import Array

from ..cohort import make_cohort
from ..errors import InputError
from ..matrix import FeatureMatrix
from ..outcomes import Label, Survival
from ..signature import Signature


def fingerprint(values: Array) -> str:
    """Of the values alone, in any order, so that it names no one."""
    rows = sorted(hashlib.sha256(np.nan_to_num(row).tobytes()).digest() for row in values)
    return hashlib.sha256(b"".join(rows)).hexdigest()[:16]


def training_samples(signature: Signature, matrix: FeatureMatrix, scores: Array) -> tuple[Array, bool]:
    """Which samples are known to have trained it, and whether that list is complete.

    The training cohort is selected again, as `fit` selected it, and compared by fingerprint. Failing
    that, the least and the greatest training score give their samples away.
    """
    record, candidates = signature.training, [matrix.take(matrix.has_data)]
    with contextlib.suppress(InputError, KeyError, TypeError):  # another cohort has other columns
        outcome = Label(**record["outcome"]) if "column" in record["outcome"] else Survival(**record["outcome"])
        settings = record["settings"]
        candidates.insert(
            0,
            make_cohort(
                matrix, outcome, None, settings["where"], settings["covariates"], reference=settings["reference"]
            ).matrix,
        )
    for candidate in candidates:
        first = candidate.take(slice(record.get("samples", 0)))  # later rows may have been appended
        if fingerprint(first.values) == record.get("cohort_fingerprint"):
            return matrix.rows["sample"].isin(first.rows["sample"]).to_numpy(), True
    quantiles = signature.score_quantiles
    # Where scores repeat, as on a coarse scale, an equal score says nothing.
    if len(set(quantiles)) < len(quantiles) or len(set(signature.features)) < 2:
        quantiles = ()
    return np.isin(scores, quantiles), False
