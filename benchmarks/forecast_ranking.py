"""Does short training keep the ranking? Spearman's correlation of each early epoch's error with the final one.

python benchmarks/forecast_ranking.py
"""

import joblib
import numpy as np
import pandas as pd
from common import publish
from scipy.stats import qmc

import ssa_lib as ssa
from ssa_lib.forecasting.selection import Selection
from ssa_lib.search.space import Cube
from ssa_lib.search.workers import workers

rows = {}
for name, target, recipe in [
    ("weather", "temp_mean", "plain"),
    ("weather", "temp_mean", "corrected"),
    ("traffic", "traffic", "corrected"),
]:
    problem = ssa.Forecaster(target, recipe=recipe).check(
        ssa.load_dataset(name).iloc[:2000]
    )
    shapes = [
        Cube(problem.space).decode(point)
        for point in qmc.LatinHypercube(len(problem.space), rng=0).random(20)
    ]
    with workers(-1) as run:
        task = Selection(problem, run).task
        states = run(joblib.delayed(task.train)(params, 0) for params in shapes)
    curves = [
        task.error(params, np.array(state.history)[:, 2])
        for params, state in zip(shapes, states, strict=True)
    ]
    best = pd.DataFrame(map(pd.Series, curves)).cummin(axis=1).ffill(axis=1)
    final = best.iloc[:, -1]
    row = {
        f"epoch {epoch}": best[epoch - 1].corr(final, "spearman")
        for epoch in (1, 3, 10)
    }
    rows[f"{name}, {recipe}"] = row | {
        "final error of epoch 3's best / lowest": final[best[2].idxmin()] / final.min()
    }
publish("forecast_ranking", pd.DataFrame(rows).T.rename_axis("series, recipe"))
