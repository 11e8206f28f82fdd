"""The main job on the public data."""

import numpy as np
import pandas as pd
import pytest

import msengine
from builders import expected

OVERALL = msengine.Survival("os_days", "os_event")


def tcga(shared, name):
    folder = shared / "tcga-rppa"
    return msengine.import_table(folder / f"{name}_proteins.csv", samples=folder / f"{name}_samples.csv")


@pytest.mark.parametrize("name", ["kirc", "luad"])
def test_the_cox_screen_equals_coxph(shared, name):
    peer = expected(f"tcga_{name}_cox.csv").set_index("feature")
    ours = msengine.screen(tcga(shared, name), OVERALL).set_index("feature").loc[peer.index]
    np.testing.assert_allclose(ours[["beta", "se"]], peer, rtol=1e-6)


def test_kirc_is_prognostic_and_luad_is_near_chance(shared):
    kirc, luad = (msengine.fit("cox", tcga(shared, name), OVERALL).summary for name in ("kirc", "luad"))
    assert kirc["cross_validated"]["c_index"] == pytest.approx(0.70, abs=0.015)
    assert (kirc["near_chance"], luad["near_chance"]) == (False, True)


def test_breast_plasma_from_files_to_held_out_scores(shared, tmp_path):
    folder = shared / "breast-plasma"
    sheet, vendor = pd.read_csv(folder / "samples.csv"), pd.read_csv(folder / "vendor_peaks.csv", index_col=0)
    files, held_out = (folder / "spectra") / sheet["file"], sheet.index % 5 == 0
    settings = msengine.make_settings(range=(2000, 20000))
    matrix = msengine.process(files[~held_out], tmp_path / "a.h5", samples=sheet, settings=settings)
    masses, mz = np.array([float(name[1:]) for name in vendor]), matrix.features["mz"].to_numpy()
    nearest, ours = np.abs(mz - masses[:, None]).argmin(axis=1), matrix.by_sample().to_frame()
    assert np.abs(mz[nearest] / masses - 1).max() < 0.003
    assert np.median([ours.iloc[:, j].corr(vendor[c], "spearman") for j, c in zip(nearest, vendor, strict=True)]) >= 0.9
    haemolysed = matrix.rows["reason"].str.startswith("haemolysis", na=False)
    assert set(matrix.rows["diagnosis"][haemolysed]) == {"cancer"}
    assert ((matrix.rows["status"] != "ok") & ~haemolysed).mean() <= 0.05

    fit = msengine.fit("wfccm", matrix, msengine.Label("diagnosis", "cancer", "healthy"))
    scores = msengine.score(fit.signature, files[held_out], samples=sheet).merge(sheet)
    assert (scores["status"] == "ok").mean() > 0.8
    means = scores.groupby("diagnosis")["score"].mean()
    assert means["cancer"] > means["healthy"]
