"""Train on one part of a public cohort, and validate on the other.

python bench/split_studies.py
"""

import pandas as pd

import msengine
from locations import DATA, WORK


def interval(summary: dict, key: str) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(summary[key], *summary[f"{key}_ci"])


def kirc() -> None:
    sheet = pd.read_csv(DATA / "tcga-rppa/kirc_samples.csv").assign(half=lambda table: table.index % 2)
    store, outcome = (
        msengine.import_table(DATA / "tcga-rppa/kirc_proteins.csv", samples=sheet),
        msengine.Survival("os_days", "os_event"),
    )
    fit = msengine.fit("cox", store, outcome, where="half=0")
    found = msengine.validate(fit.signature, store, outcome, where="half=1", covariates="age,stage").summary
    print(
        f"KIRC: {len(fit.summary['features'])} proteins, cross-validated C "
        f"{fit.summary['cross_validated']['c_index']:.2f}; "
        f"{found['kind']}: C {interval(found, 'c_index')}, HR per SD {interval(found, 'hazard_ratio_per_sd')}, "
        f"log-rank p {found['logrank_p']:.1g}, adjusted {found['adjusted']['hazard_ratio_per_sd']:.2f} (p "
        f"{found['adjusted']['p']:.1g})"
    )


def breast(train: str) -> None:
    sheet, cancer = pd.read_csv(DATA / "breast-plasma/samples.csv"), msengine.Label("diagnosis", "cancer", "healthy")
    files, settings = DATA / "breast-plasma/spectra" / sheet["file"], msengine.make_settings(range=(2000, 20000))
    store = msengine.process(
        files[sheet["series"] == train], WORK / "series.h5", samples=sheet, settings=settings, force=True
    )
    later = msengine.extract(files[sheet["series"] != train], store.recipe, samples=sheet)
    by_fdr, fit = (msengine.fit("wfccm", store, cancer, top=top) for top in (None, 10))
    found = msengine.validate(fit.signature, later, cancer).summary
    print(
        f"breast, series {train}: {len(by_fdr.summary['features'])} features at FDR 0.05; the top 10 cross-validate to "
        f"{fit.summary['cross_validated']['auc']:.2f}; the other series ({found['patients']} people): AUC "
        f"{interval(found, 'auc')}"
    )


if __name__ == "__main__":
    kirc()
    breast("I")
    breast("II")
