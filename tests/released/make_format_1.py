"""Wrote format_1.zip. Never run it again: the test is that later releases read what this one wrote.

The expected scores are a record of that release, not an independent check of them.
"""

import shutil
import tempfile
from pathlib import Path

import msengine
from msengine.simulate import Instrument, make_study, simulate

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        instrument = Instrument((3000, 9000), points=3000, resolution=(200, 170))
        simulate(root, make_study(19, 1, peaks=30, instrument=instrument), held_out=3)
        store = root / "study.h5"
        msengine.process(root / "spectra", store, samples=root / "samples.csv")
        msengine.export(store, root / "values.csv")
        msengine.fit("cox", store, msengine.Survival("os_months", "os_event"), top=3).save(root / "cox.json")
        label = msengine.Label("diagnosis", "cancer")
        msengine.fit("logistic", store, label, top=2, covariates="age,plate").save(root / "logistic.json")
        for model in ("cox", "logistic"):
            scores = msengine.score(root / f"{model}.json", root / "new", samples=root / "new_samples.csv")
            msengine.write_table(scores, root / f"{model}_scores.csv")
        shutil.rmtree(root / "spectra")
        shutil.make_archive(str(Path(__file__).with_name("format_1")), "zip", root)
