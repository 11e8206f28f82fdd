"""Do the screening comparison's tests and intervals hold? Weights by simulation; imputation also against mice."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from msengine.clinical.imputation import ChainedEquations
from msengine.clinical.plco import plco_log_odds
from msengine.clinical.risk_factors import FACTORS, read_risk_factors
from msengine.simulate.population import make_population
from msengine.stats.discrimination import delong_auc
from msengine.stats.matched_selection import Ranking, mcnemar_difference
from msengine.stats.multiple_imputation import pool

rng = np.random.default_rng(0)

case = np.arange(200) < 100
for threshold in (0, 0.6, 1.2):
    draws = (rng.normal(case, 1, (2, 200)) for _ in range(3000))
    found = [Ranking(score, case, np.where(case, 1, 90.0)).against(rival > threshold) for score, rival in draws]
    ours, theirs = np.mean([(f.gain.p < 0.05, mcnemar_difference(f.gained, f.lost).p < 0.05) for f in found], axis=0)
    print(f"Equal tests, 1:1 sample, rule at {threshold}: weighted test rejects {ours:.1%}, McNemar {theirs:.1%}")

people = make_population(90_000, 18_000, "S", rng)
factors, scores = read_risk_factors(people, {}).values, people["true_burden"].to_numpy()
cases = ((people["lung_cancer"] == 1) & (people["years"] <= 6)).to_numpy()
truth, results = delong_auc(plco_log_odds(factors), cases).value, []
for _ in range(200):
    who = rng.choice(len(cases), 1000)
    holed, score, case = factors.iloc[who].reset_index(drop=True), scores[who], cases[who]
    for name in FACTORS:
        share = (0.4 if name in FACTORS[-3:] else 0.05) * np.where((score > 0) == case, 1, 0.2)
        holed.loc[rng.random(len(case)) < share, name] = np.nan
    equations, whole = ChainedEquations(holed, np.vstack([case, score])), holed.notna().all(axis=1).to_numpy()
    auc = pool([delong_auc(plco_log_odds(equations.draw(rng)), case) for _ in range(5)])
    complete = delong_auc(plco_log_odds(holed[whole]), case[whole])
    results.append([(e.value - truth, e.interval[0] < truth < e.interval[1]) for e in (auc, complete)])
for name, (bias, covered) in zip(("Imputed", "Complete cases"), np.mean(results, axis=0), strict=True):
    print(f"{name}: PLCOm2012's AUC has bias {bias:+.4f}, and its interval covers {covered:.1%}")

with tempfile.TemporaryDirectory() as folder:
    files = Path(folder, "holed.csv"), Path(folder, "completed.csv")
    holed.assign(case=case * 1, score=score).to_csv(files[0], index=False)
    subprocess.run(["Rscript", Path(__file__).with_name("screening_mice.R"), *files], check=True)
    by_mice = [table for _, table in pd.read_csv(files[1]).groupby(".imp")]
for name, tables in (("msengine", [equations.draw(rng) for _ in range(20)]), ("mice", by_mice)):
    auc = pool([delong_auc(plco_log_odds(table), case) for table in tables])
    print(f"{name}, on the last sample: AUC {auc.value:.4f}, standard error {auc.se:.4f}")
