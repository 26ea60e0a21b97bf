"""The forecasting benchmarks' series, and neuralforecast's backtests of them."""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from common import cached

from ssa_lib.resources import DATA

BUNDLED = [
    ("load", "load", 24),
    ("traffic", "traffic", 24),
    ("wind", "power", 24),
    ("weather", "temp_mean", 7),
]
OUTSIDE = [
    ("tetouan_load_hourly", "zone1_power", 24),
    ("kelmarsh_wind_hourly", "capacity_factor", 24),
    ("beijing_weather_daily", "temp_mean", 7),
]


def cases(folder=None):
    """(file, target, horizon) for each series, one step and a day or a week ahead."""
    files = [(DATA, *series) for series in BUNDLED]
    if folder:
        files += [(folder, *series) for series in OUTSIDE]
    return [
        (Path(at, f"{name}.csv").resolve(), target, h)
        for at, name, target, far in files
        for h in (1, far)
    ]


@cached
def neuralforecast_backtest(python, file, target, horizon):
    """Forecasts from every step of the last 15%, by the interpreter `python`."""
    frame = pd.read_csv(file, index_col=0, parse_dates=True).rename_axis("ds")
    frame = frame.asfreq(frame.index.diff().median()).ffill()
    frame = frame.drop(columns="n_hours", errors="ignore")
    frame.insert(0, "y", frame.pop(target))
    train = round(0.7 * len(frame))
    known = round(0.85 * len(frame))
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "in.csv"))
        script = Path(__file__).resolve().with_name("neuralforecast_peer.py")
        arguments = ["in.csv", horizon, known - train, len(frame) - known, "out.csv"]
        command = [python, script, *map(str, arguments)]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return pd.read_csv(Path(folder, "out.csv"), parse_dates=["ds", "cutoff"])
