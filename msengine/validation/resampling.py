"""The one source of folds and shuffles. A draw depends only on the seed and its own number."""

from dataclasses import dataclass, replace

import numpy as np

from msengine_kernels.jit import Array

from ..errors import InputError
from ..stats.dataset import Dataset

MIN_PER_CLASS = 3


@dataclass(frozen=True)
class Resampling:
    folds: int = 5
    repeats: int = 10
    shuffles: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("folds", 2), ("repeats", 1), ("shuffles", 0), ("seed", 0)):
            if getattr(self, name) < least:
                raise InputError(f"{name} must be at least {least}, not {getattr(self, name)}")

    def suited_to(self, data: Dataset) -> "Resampling":
        """With no more folds than leave each one an event, or a case and a control."""
        if (smallest := smallest_class(data)) < MIN_PER_CLASS:
            who = "the smaller class" if data.unit_response.time is None else "an event"
            raise InputError(f"only {smallest} patients have {who}; cross-validation needs {MIN_PER_CLASS}")
        return replace(self, folds=min(self.folds, smallest, max((data.patient_of_unit.max() + 1) // 2, 2)))

    def generator(self, purpose: int, draw: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, draw])


def smallest_class(data: Dataset) -> int:
    event, patient = data.unit_response.event, data.patient_of_unit
    classes = (event, ~event) if data.unit_response.time is None else (event,)
    return min(len(np.unique(patient[members])) for members in classes)


def assign_folds(data: Dataset, folds: int, rng: np.random.Generator) -> Array:
    """Each unit's fold. Whole patients are dealt out in turn, those with events first."""
    patient = data.patient_of_unit
    event_share = np.bincount(patient, data.unit_response.event) / np.bincount(patient)
    dealt = np.lexsort((rng.random(len(event_share)), -event_share))
    return (np.argsort(dealt) % folds)[patient]


def shuffle_outcomes(data: Dataset, rng: np.random.Generator) -> Dataset:
    """Patients with equally many units swap their outcomes whole, in random order within the patient."""
    patient = data.patient_of_unit
    size = np.bincount(patient)[patient]
    place = rng.random(patient.max() + 1)[patient]
    donor = np.empty(len(patient), np.intp)
    donor[np.lexsort((patient, size))] = np.lexsort((rng.random(len(patient)), place, size))
    return replace(data, unit_response=data.unit_response.take(donor))
