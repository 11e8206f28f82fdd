"""Made format_2.zip: a simulated Olink store, a signature with splines, and its scores. Never run it again."""

import shutil
import tempfile
from pathlib import Path

import msengine
from msengine.simulate import simulate_biobank

with tempfile.TemporaryDirectory() as scratch:
    source, kept = Path(scratch, "source"), Path(scratch, "kept")
    simulate_biobank(source, 150, 20, 40)
    msengine.import_table(source / "npx.csv", kept / "olink.h5", samples=source / "samples.csv")
    outcome, plan = msengine.Survival("years", "lung_cancer", 6), msengine.Resampling(repeats=2, shuffles=0)
    fit = msengine.fit("gamboost", kept / "olink.h5", outcome, covariates="sex", steps=200, resampling=plan)
    fit.save(kept / "gamboost.json")
    msengine.write_table(msengine.score(kept / "gamboost.json", kept / "olink.h5"), kept / "scores.csv")
    shutil.make_archive(str(Path(__file__).with_name("format_2")), "zip", kept)
