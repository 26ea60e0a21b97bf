"""Thirty mornings in a row: `update` and `predict`, beside the backtest of those days.

python benchmarks/forecast_morning.py DATA_FOLDER

Two fits with the same `test_from` make the same choices. One ends a week into the test
part, and is then updated. The other has all the days.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import publish, timed

import ssa_lib as ssa

CASES = [  # the file, its target, and the inputs known in advance
    ("tetouan_load_hourly.csv", "zone1_power", ["temperature"]),
    ("series/power_price_hourly.csv", "price", []),
]
MORNINGS = 30
DAY = pd.Timedelta(days=1)
HOUR = pd.Timedelta(hours=1)
COMMAND = [sys.executable, "-c", "from ssa_lib.cli import main; exit(main())"]


def known_at(frame, last, known):
    """The rows on that morning. Only the known inputs run to the end of tomorrow."""
    coming = frame.loc[last + HOUR : last + 39 * HOUR, known]
    return pd.concat([frame[:last], coming])


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def commands(model, newer):
    """The seconds of `ssa-lib update` and of `ssa-lib predict`."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        newer.to_csv(Path(folder, "today.csv"))
        options = {"cwd": folder, "check": True, "capture_output": True}
        return [
            timed(subprocess.run, COMMAND + arguments, **options)[1]
            for arguments in (["update", "model", "today.csv"], ["predict", "model"])
        ]


def measure(frame, target, known):
    last_morning = frame.index[-1].normalize() - 2 * DAY + 8 * HOUR
    before, *mornings = pd.date_range(end=last_morning, periods=MORNINGS + 1)
    options = {"known": known, "progress": False}
    options["test_from"] = before.normalize() - 6 * DAY
    model = ssa.Forecaster(target, 24, gap=15, issued_at="09:00", **options)
    _, fit_seconds = timed(model.fit, frame)
    tested = model.backtest_.set_index("time")
    next_24, plain_seconds = timed(ssa.Forecaster(target, 24, **options).fit, frame)

    model.fit(known_at(frame, before, known))
    days = [known_at(frame, last, known)[last - 23 * HOUR :] for last in mornings]
    update_command, predict_command = commands(model, days[0])
    runs = [timed(lambda rows: model.update(rows).predict(), day) for day in days]
    forecasts, seconds = zip(*runs, strict=True)
    issued = pd.concat(forecasts)
    tested = tested.loc[issued.index]
    actual = tested["actual"]
    rmse = rms(issued["forecast"] - actual)
    plain = next_24.backtest_[next_24.backtest_["time"].isin(issued.index)]
    apart = (issued - tested[issued.columns]).abs()
    width = (tested["upper"] - tested["lower"]).mean()
    by_day = apart["forecast"].groupby(issued.index.date).max()
    return {
        "RMSE, updates": rmse,
        "RMSE, backtest": rms(tested["forecast"] - actual),
        "RMSE, next 24 hours": rms(plain["forecast"] - plain["actual"]),
        "equal days": str((by_day < 1e-4 * rmse).sum()),
        "ends apart, %": 100 * apart[["lower", "upper"]].mean(axis=None) / width,
        "coverage": actual.between(issued["lower"], issued["upper"]).mean(),
        "slowest morning, s": max(seconds),
        "update command, s": update_command,
        "predict command, s": predict_command,
        "importance, s": timed(model.importance)[1],
        "fit, s": fit_seconds,
        "fit, next 24 hours, s": plain_seconds,
    }


if __name__ == "__main__":
    results = {
        target: measure(ssa.read_table(Path(sys.argv[1], file)), target, known)
        for file, target, known in CASES
    }
    publish("forecast_morning", pd.DataFrame(results).rename_axis("measure"))
