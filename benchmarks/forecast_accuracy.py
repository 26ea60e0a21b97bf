"""Test RMSE and interval coverage of the default Forecaster, beside its rivals.

python benchmarks/forecast_accuracy.py NEURALFORECAST_PYTHON [DATA_FOLDER]

The rivals are the baselines and neuralforecast.
"""

import sys

import pandas as pd
from common import publish
from scipy.stats import gmean
from series import cases, neuralforecast_backtest

import ssa_lib as ssa

RIVALS = ["persistence", "seasonal_naive", "ridge", "LSTM", "NHITS"]

rows = {}
for file, target, horizon in cases(*sys.argv[2:]):
    frame = ssa.read_table(file).drop(columns="n_hours", errors="ignore")
    ours = ssa.Forecaster(target, horizon, progress=False).fit(frame).backtest_
    peer = neuralforecast_backtest(sys.argv[1], file, target, horizon)
    both = ours.merge(
        peer, left_on=["origin", "time"], right_on=["cutoff", "ds"], validate="1:1"
    )
    assert len(both) == len(ours)
    forecasts = both[["forecast", "network", "linear", *RIVALS]]
    rmse = forecasts.sub(both["actual"], axis=0).pow(2).mean() ** 0.5
    ratios = rmse[["forecast", "network"]] / rmse[RIVALS].min()
    ratios = ratios.set_axis(["tuned/best", "network/best"])
    covered = {"coverage": both["actual"].between(both["lower"], both["upper"]).mean()}
    rows[f"{file.stem}, {horizon} ahead"] = {
        "tuned": rmse["forecast"],
        **rmse[["linear", *RIVALS]],
        **ratios,
        **covered,
    }
    print(
        file.stem,
        horizon,
        rmse.round(4).to_dict(),
        ratios.round(3).to_dict(),
        covered,
        flush=True,
    )

table = pd.DataFrame(rows).T.rename_axis("series")
table.loc["geometric mean"] = table[["tuned/best", "network/best"]].apply(gmean)
publish("forecast_accuracy", table)
