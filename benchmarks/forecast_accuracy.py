"""The default Forecaster beside Chronos-2, LightGBM, AutoETS and the seasonal naive.

python benchmarks/forecast_accuracy.py RIVALS_PYTHON DATA_FOLDER {design,aside}

While you change the forecaster, run `design` alone. `aside` is for the finished one.
"""

import sys

import numpy as np
import pandas as pd
from cases import CASES
from common import publish
from rivals import stored_forecasts
from scipy.stats import gmean

import ssa_lib as ssa

RIVALS = {"chronos": "Chronos-2", "lightgbm": "LightGBM", "autoets": "AutoETS"}
MISS = 0.1  # the share of values that a 90% interval may miss
HOURS_IN_A_QUARTER = 6


def rmse(forecast, actual):
    return ((forecast - actual) ** 2).mean() ** 0.5


def winkler(bounds, actual):
    """An interval's width, plus a penalty for the distance by which it misses."""
    lower, upper = bounds["lower"], bounds["upper"]
    missed_by = (lower - actual).clip(0) + (actual - upper).clip(0)
    return (upper - lower + 2 / MISS * missed_by).mean()


def backtest(case, folder, **options):
    model = ssa.Forecaster(case.target, case.horizon, known=case.known, **options)
    return model.fit(case.frame(folder)).backtest_.set_index(["origin", "step"])


def measure(case, python, folder):
    """Each ratio is ours over the rival's, on the origins that all have."""
    everywhere = backtest(case, folder, progress=False)
    rivals = {
        name: stored_forecasts(python, rival, case, folder)
        for rival, name in RIVALS.items()
    }
    shared = rivals["Chronos-2"].index.intersection(everywhere.index)
    ours = everywhere.loc[shared]
    actual = ours["actual"]
    at_random = backtest(case, folder, progress=False, optimizer="random")
    forecasts = {name: each["forecast"] for name, each in rivals.items()} | {
        "seasonal naive": ours["seasonal_naive"],
        "first trial": ours["untuned"],
        "random search": at_random["forecast"],
    }
    error = rmse(ours["forecast"], actual)
    ratios = {
        name: error / rmse(each[shared], actual) for name, each in forecasts.items()
    }
    chronos = rivals["Chronos-2"].loc[shared]
    ratios["Winkler"] = winkler(ours, actual) / winkler(chronos, actual)

    held = everywhere["actual"].between(everywhere["lower"], everywhere["upper"])
    by_quarter = held.groupby(everywhere["time"].dt.hour // HOURS_IN_A_QUARTER).mean()
    worst = by_quarter.min() if len(by_quarter) > 1 else np.nan
    return error, ratios, {"coverage": held.mean(), "worst quarter": worst}


def main(python, folder, which):
    errors, ratios, coverage = {}, {}, {}
    for case in CASES:
        if case.aside == (which == "aside"):
            name = case.name
            errors[name], ratios[name], coverage[name] = measure(case, python, folder)
            print(name, ratios[name], flush=True)
    ratios = pd.DataFrame(ratios).T
    coverage = pd.DataFrame(coverage).T
    table = ratios.join(coverage)
    table.loc["mean"] = pd.concat([ratios.apply(gmean), coverage.mean()])
    table = table.round(3)
    table.insert(0, "RMSE", pd.Series(errors))
    publish(f"forecast_accuracy_{which}", table.rename_axis("case"))


if __name__ == "__main__":
    main(*sys.argv[1:])
