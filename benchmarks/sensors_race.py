"""The default soft sensor's speed, beside a grid search of an SVR, on an idle machine.

python benchmarks/sensors_race.py

Both use every core. The table is simulated, and its target follows two of 30 inputs
with a delay.
"""

import numpy as np
import pandas as pd
from common import publish, simulated_table, timed
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import ssa_lib as ssa

ROWS = 10_000
INPUTS = 30
LATER_ROWS = 300
GRID_ROWS = 2000
SIDE = 20


def grid_search(table):
    """Five folds, over the ranges of the published SSA-SVR. Returns its `predict`."""
    sample = table.sample(GRID_ROWS, random_state=0)
    scaler = StandardScaler().fit(sample.drop(columns="y"))
    grid = {"C": np.geomspace(0.01, 20, SIDE), "gamma": np.geomspace(0.01, 5, SIDE)}
    search = GridSearchCV(SVR(), grid, n_jobs=-1)
    search.fit(scaler.transform(sample.drop(columns="y")), sample["y"])
    return lambda rows: search.predict(scaler.transform(rows.drop(columns="y")))


def default_sensor(table):
    sensor = ssa.SoftSensor("y", progress=False).fit(table)
    return lambda rows: sensor.predict(rows)["y"]


def measure(fit, earlier, later):
    predict, seconds = timed(fit, earlier)
    rows = [later.iloc[[row]] for row in range(len(later))]
    estimates, waits = zip(*(timed(predict, row) for row in rows), strict=True)
    return {
        "fit, s": seconds,
        "one row, ms": 1000 * np.median(waits),
        "RMSE": ssa.score(later["y"], np.concatenate(estimates))["rmse"],
    }


if __name__ == "__main__":
    table = simulated_table(ROWS + LATER_ROWS, INPUTS + 1)
    table["hour"] = table.index.hour  # the target has a daily cycle too
    table = table.drop(columns="x29")
    parts = table.iloc[:ROWS], table.iloc[ROWS:]
    lines = {
        "SoftSensor": measure(default_sensor, *parts),
        f"GridSearchCV, {SIDE} x {SIDE}": measure(grid_search, *parts),
    }
    publish("sensors_race", pd.DataFrame(lines).T.rename_axis("search"))
