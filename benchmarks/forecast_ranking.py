"""Does short training keep the ranking? Each early epoch's error against the last.

python benchmarks/forecast_ranking.py
"""

import pandas as pd
from common import publish
from trainings import even_sample, train_all

import ssa_lib as ssa

rows = {}
for name, target, recipe in [
    ("weather", "temp_mean", "plain"),
    ("weather", "temp_mean", "corrected"),
    ("traffic", "traffic", "corrected"),
]:
    frame = ssa.load_dataset(name).iloc[:2000]
    task = ssa.Forecaster(target, network="lstm", recipe=recipe).check(frame)
    best = train_all(task, even_sample(task.space, 20)).cummin(axis=1).ffill(axis=1)
    final = best.iloc[:, -1]
    row = {f"epoch {n}": best[n - 1].corr(final, "spearman") for n in (1, 3, 10)}
    regret = final[best[2].idxmin()] / final.min()
    row["final error of epoch 3's best / lowest"] = regret
    rows[f"{name}, {recipe}"] = row
publish("forecast_ranking", pd.DataFrame(rows).T.rename_axis("series, recipe"))
