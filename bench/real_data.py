"""msengine's defaults on the public spectra, beside MALDIquant's best setting.

    python bench/real_data.py

Needs ../shared/data, and R with MALDIquant and data.table.
"""

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import msengine
from locations import DATA, WORK
from msengine.spectra.grid import Grid
from peer_grid import maldiquant_tables

BREAST, PANCREAS = DATA / "breast-plasma", DATA / "pancreas-serum"
CANCER = msengine.Label("diagnosis", "cancer", "healthy")


def process(folder, **settings):
    settings = msengine.make_settings(**settings)
    return msengine.process(
        folder / "spectra", WORK / "real.h5", samples=folder / "samples.csv", settings=settings, force=True
    )


def by_mz(matrix) -> pd.DataFrame:
    return matrix.to_frame().set_axis(matrix.features["mz"], axis=1)[matrix.has_data]


def variance_ratio(table: pd.DataFrame, person: pd.Series) -> pd.Series:
    """Variance across repeats of one person, over variance across people (one spectrum each)."""
    groups = table.groupby(person[table.index])
    repeats = groups.size() - 1
    return groups.var().mul(repeats, axis=0).sum() / repeats.sum() / groups.first().var()


def count_reproducible(ratio: pd.Series, grid: Grid) -> int:
    """Features with a ratio under a half; those within one peak width count once."""
    count, last = 0, 0.0
    for mz in sorted(ratio.index[ratio < 0.5]):
        if mz - last > grid.width_da(mz):
            count, last = count + 1, mz
    return count


def ridge_auc(table: pd.DataFrame, diagnosis: pd.Series) -> float:
    """One neutral classifier for both tools' features."""
    labels = diagnosis[table.index].loc[lambda value: value != "reference"]
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    return cross_val_score(model, table.loc[labels.index].to_numpy(), labels, cv=folds, scoring="roc_auc").mean()


def compare_repeats(folder, matrix, person: str, points_per_width: float) -> dict[str, pd.DataFrame]:
    ours, grid = by_mz(matrix), Grid(matrix.recipe.range, matrix.recipe.peak_width)
    people = matrix.rows.set_index("file")[person]
    peer = dict(maldiquant_tables(folder / "spectra", folder.name, matrix.recipe.range, points_per_width))
    kinds = matrix.rows["reason"].dropna().str.split(":").str[0].value_counts().to_dict()
    print(f"\n{folder.name}: {len(matrix.rows)} spectra, rejected {kinds}")
    # The peer has no QC, so it is given the spectra that passed ours.
    peer = {setting: table.loc[ours.index] for setting, table in peer.items()}
    rng = np.random.default_rng(0)
    strangers = [pd.Series(rng.permutation(people[ours.index]), ours.index) for _ in range(20)]

    def counts(table: pd.DataFrame) -> tuple[int, float]:
        """Noise passes the test now and then, so count again with strangers posing as repeats."""
        by_chance = np.mean([count_reproducible(variance_ratio(table, person), grid) for person in strangers])
        return count_reproducible(variance_ratio(table, people), grid), by_chance

    results = {setting: counts(table) for setting, table in peer.items()}
    most = max(results, key=lambda setting: results[setting][0])
    beyond_chance = max(results, key=lambda setting: results[setting][0] - results[setting][1])
    print(f"  MALDIquant's median over {len(peer)} settings: {np.median([c for c, _ in results.values()]):.0f}")
    for name, table in {"msengine": ours, most: peer[most], beyond_chance: peer[beyond_chance]}.items():
        (count, by_chance), ratio = counts(table), variance_ratio(table, people).median()
        print(f"  {name}: {count} of {table.shape[1]} features ({by_chance:.0f} by chance), median ratio {ratio:.2f}")
    return peer


def compare_with_vendor(matrix) -> None:
    vendor = pd.read_csv(BREAST / "vendor_peaks.csv", index_col=0)
    ours, mz = matrix.by_sample().to_frame(), matrix.features["mz"].to_numpy()
    masses = np.array([float(name[1:]) for name in vendor])
    nearest = np.abs(mz - masses[:, None]).argmin(axis=1)
    error = np.abs(mz[nearest] / masses - 1)
    rho = [ours.iloc[:, j].corr(vendor[name], "spearman") for j, name in zip(nearest, vendor, strict=True)]
    print(f"  vendor peaks: {(error < 0.003).sum()} of {len(masses)} within 0.3% (worst {error.max():.2%})", end="")
    print(f", median Spearman {np.median(rho):.3f}")


def main() -> None:
    breast = process(BREAST, range=(2000, 20000))
    peer = compare_repeats(BREAST, breast, "patient", 9)
    keen = by_mz(process(BREAST, range=(2000, 20000), snr=2))
    ratio = variance_ratio(keen, breast.rows.set_index("file")["patient"])
    grid = Grid(breast.recipe.range, breast.recipe.peak_width)
    print(f"  msengine with snr = 2: {count_reproducible(ratio, grid)} of {keen.shape[1]} features")
    compare_with_vendor(breast)
    diagnosis = breast.rows.set_index("file")["diagnosis"]
    aucs = [ridge_auc(table, diagnosis) for table in peer.values()]
    print(f"  MALDIquant, ridge AUC on the accepted spectra: median {np.median(aucs):.3f}, best {max(aucs):.3f}")
    for haemolysis in ("reject", "flag"):
        for exclude in ((), "haemoglobin"):
            matrix = process(BREAST, range=(2000, 20000), haemolysis=haemolysis, exclude=exclude)
            fits = [msengine.fit("wfccm", matrix, CANCER, top=top).summary for top in (None, 10)]
            by_fdr, top_ten = (summary["cross_validated"]["auc"] for summary in fits)
            print(
                f"  haemolysis {haemolysis}, haemoglobin peaks {'out' if exclude else 'in'}: WFCCM AUC {by_fdr:.3f},"
                f" with --top 10 {top_ten:.3f}; ridge AUC {ridge_auc(by_mz(matrix), diagnosis):.3f}"
            )
    compare_repeats(PANCREAS, process(PANCREAS), "sample", 35)


if __name__ == "__main__":
    main()
