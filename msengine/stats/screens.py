"""Testing every feature against an outcome."""

from collections.abc import Sequence

import pandas as pd

from ..cohort import make_cohort
from ..covariates import Names
from ..errors import InputError
from ..outcomes import Outcome
from ..parallel import ordered_map
from ..readers.sheet import SheetLike
from ..store import StoreLike
from .dataset import Dataset
from .multiple_testing import benjamini_hochberg
from .univariate import STATUS_WORDS, Columns, compare_groups, regress_features, t_p_values

_FEATURES_PER_TASK = 64


def screen(
    store: StoreLike,
    outcome: Outcome,
    *,
    test: str | None = None,
    ties: str = "efron",
    covariates: Names = (),
    samples: SheetLike | None = None,
    where: str | Sequence[str] = (),
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row a feature, smallest p first, with BH q-values. `attrs` holds the counts and notes.

    `test` is "cox" for survival; for a label "logistic" (the default), "wilcoxon" or "t".
    """
    cohort = make_cohort(store, outcome, samples, where, covariates)
    data = cohort.data
    choices = ("logistic", "wilcoxon", "t") if data.unit_response.time is None else ("cox",)
    chosen = (test or choices[0]).lower()
    if chosen not in choices:
        raise InputError(f"the test {test!r} does not suit this outcome; choose {' or '.join(choices)}")
    if ties not in ("efron", "breslow"):
        raise InputError(f"ties must be efron or breslow, not {ties!r}")
    if len(data.covariates) and (chosen in ("wilcoxon", "t") or ties == "breslow"):
        raise InputError("covariates need the logistic test, or the Cox test with Efron's ties")

    def work(start: int) -> pd.DataFrame:
        return pd.DataFrame(_test(data, slice(start, start + _FEATURES_PER_TASK), chosen, ties == "efron"))

    table = pd.concat(ordered_map(work, range(0, len(data.features), _FEATURES_PER_TASK), jobs), ignore_index=True)
    status = table.pop("status").map(STATUS_WORDS).mask(table["n"] == 0, "all missing")
    table = pd.concat([cohort.matrix.features, table], axis=1).assign(
        q=benjamini_hochberg(table["p"].to_numpy()), status=status
    )
    table = table.sort_values("p", kind="stable", ignore_index=True)
    notes = list(cohort.notes)
    if len(data.patient_of_unit) > len(set(data.patient_of_unit)):
        notes.append("some patients have samples with different outcomes; the tests take these as independent")
    table.attrs = {
        "test": chosen,
        "covariates": list(cohort.covariates),
        "samples": len(data.values),
        "left_out": cohort.left_out,
        "notes": notes,
    }
    return table


def _test(data: Dataset, part: slice, test: str, efron: bool) -> Columns:
    if data.order is None or test == "logistic":
        return regress_features(data, data.units, part, efron)
    groups = compare_groups(data.features[part], data.order[part], data.units, data.unit_response.event)
    if test == "t":
        return {name: groups[name] for name in ("n", "difference", "se", "t", "status")} | {"p": t_p_values(groups)}
    return {name: groups[name] for name in ("n", "difference", "auc", "z", "p", "status")}
