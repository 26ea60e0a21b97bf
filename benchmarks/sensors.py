"""The default soft sensor beside five ordinary ones, on the last 30% of each table.

python benchmarks/sensors.py DATA_FOLDER {design,aside}

While you change the sensor, run `design` alone. `aside` is for the finished one.
"""

import sys
from copy import deepcopy

import numpy as np
import pandas as pd
import plants
from common import publish
from scipy.stats import gmean
from sensor_peers import peer_estimates

import ssa_lib as ssa

SAMPLED_EVERY = 10  # rows; a result comes as many rows after its sample


def with_laboratory(sensor, rows, target):
    """Each block of rows is estimated, and only then brings its first row's value."""
    estimates = []
    for start in range(0, len(rows), SAMPLED_EVERY):
        block = rows.iloc[start : start + SAMPLED_EVERY]
        estimates.append(sensor.predict(block.drop(columns=target)))
        sensor.update(block.iloc[[0]])
    return pd.concat(estimates)


def measure(plant):
    """Each ratio is our RMSE over that of the peer that is best in hindsight."""
    earlier, later = plant.split()
    target = plant.target
    actual = later[target].dropna()

    def rmse(estimates):
        return np.sqrt(np.mean((estimates[actual.index] - actual).to_numpy() ** 2))

    def coverage(result):
        ends = result.loc[actual.index, [f"{target}_lower", f"{target}_upper"]]
        return actual.between(*ends.T.to_numpy()).mean()

    peers = peer_estimates(plant).apply(rmse)
    sensor = ssa.SoftSensor(target, group=plant.group, progress=False).fit(earlier)
    alone = deepcopy(sensor).predict(later.drop(columns=target))
    updated = with_laboratory(sensor, later, target)
    return {
        "best peer": peers.idxmin(),
        "its RMSE": peers.min(),
        "ratio": rmse(alone[target]) / peers.min(),
        "coverage": coverage(alone),
        "ratio, updated": rmse(updated[target]) / peers.min(),
        "coverage, updated": coverage(updated),
    }


def main(folder, which):
    cases = {"design": plants.design, "aside": plants.aside}[which](folder)
    lines = {f"{plant.name}: {plant.target}": measure(plant) for plant in cases}
    table = pd.DataFrame.from_dict(lines, orient="index")
    ratios = table.filter(like="ratio").apply(gmean)
    table.loc["mean"] = pd.concat([ratios, table.filter(like="coverage").mean()])
    table = table.round(dict.fromkeys(table.columns[2:], 3))
    publish(f"sensors_{which}", table.rename_axis("case"))


if __name__ == "__main__":
    main(*sys.argv[1:])
