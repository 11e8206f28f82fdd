"""From MALDI-TOF spectra to validated, frozen signatures. docs/python.md is the reference."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import InputError as InputError
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .benchmarking import bench as bench
    from .bridging import bridge as bridge
    from .clinical.risk_models import risk as risk
    from .cluster import on_cluster as on_cluster
    from .comparing import compare as compare
    from .describing import info as info
    from .exporting import export as export
    from .filtering import filter_features as filter_features
    from .fitting import fit as fit
    from .importing import import_table as import_table
    from .matrix import FeatureMatrix as FeatureMatrix
    from .models.estimators import WFCCM as WFCCM
    from .models.estimators import AdaptiveLasso as AdaptiveLasso
    from .models.estimators import CompoundCox as CompoundCox
    from .models.estimators import GAMBoost as GAMBoost
    from .models.estimators import GLMBoost as GLMBoost
    from .models.estimators import Lasso as Lasso
    from .models.estimators import Ridge as Ridge
    from .outcomes import Label as Label
    from .outcomes import Survival as Survival
    from .readers.name_lists import NameList as NameList
    from .readers.sheet import read_sheet as read_sheet
    from .readers.spectra import read_spectrum as read_spectrum
    from .report.qc_page import qc as qc
    from .scoring import score as score
    from .selecting import select as select
    from .signature import Signature as Signature
    from .signature import read_signature as read_signature
    from .spectra.process import extract as extract
    from .spectra.process import process as process
    from .spectra.recipe import Recipe as Recipe
    from .spectra.settings import make_settings as make_settings
    from .stats.connectivity import network as network
    from .stats.enrichment import enrich as enrich
    from .stats.reproducibility import reproducibility as reproducibility
    from .stats.screens import screen as screen
    from .store import read_store as read_store
    from .store import write_store as write_store
    from .table_writer import write_table as write_table
    from .validating import validate as validate
    from .validation.resampling import Resampling as Resampling
    from .validation.screening_study import Screening as Screening

# Imported on first use, so that a command pays only for the libraries it needs.
_EXPORTS = {
    "benchmarking": ["bench"],
    "bridging": ["bridge"],
    "clinical.risk_models": ["risk"],
    "cluster": ["on_cluster"],
    "describing": ["info"],
    "exporting": ["export"],
    "filtering": ["filter_features"],
    "fitting": ["fit"],
    "matrix": ["FeatureMatrix"],
    "models.estimators": ["AdaptiveLasso", "CompoundCox", "GAMBoost", "GLMBoost", "Lasso", "Ridge", "WFCCM"],
    "comparing": ["compare"],
    "selecting": ["select"],
    "outcomes": ["Label", "Survival"],
    "importing": ["import_table"],
    "readers.name_lists": ["NameList"],
    "readers.sheet": ["read_sheet"],
    "readers.spectra": ["read_spectrum"],
    "report.qc_page": ["qc"],
    "scoring": ["score"],
    "signature": ["Signature", "read_signature"],
    "spectra.process": ["extract", "process"],
    "spectra.recipe": ["Recipe"],
    "spectra.settings": ["make_settings"],
    "stats.connectivity": ["network"],
    "stats.enrichment": ["enrich"],
    "stats.reproducibility": ["reproducibility"],
    "stats.screens": ["screen"],
    "store": ["read_store", "write_store"],
    "table_writer": ["write_table"],
    "validating": ["validate"],
    "validation.resampling": ["Resampling"],
    "validation.screening_study": ["Screening"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'msengine' has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return ["InputError", "__version__", *_MODULE_OF]
