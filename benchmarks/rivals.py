"""The rivals' forecasts, made by `forecast_peers.py` in another interpreter.

It needs chronos-forecasting, lightgbm, optuna, scikit-learn and statsforecast.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from cases import MOST_ORIGINS, compared_origins
from common import cached

SCRIPT = Path(__file__).resolve().with_name("forecast_peers.py")
DAY = pd.Timedelta(days=1)
WEEK = 7 * DAY
YEAR = 365.25 * DAY


def calendar_periods(frame):
    """In rows: a day and a week, a week alone, or a year."""
    step = frame.index.diff().median()
    cycles = [cycle for cycle in (DAY, WEEK) if cycle > step] or [YEAR]
    return [round(cycle / step) for cycle in cycles]


def run_rival(python, rival, case, folder, most_origins=MOST_ORIGINS):
    """A row for each origin and step, and the seconds that all of them took."""
    frame = case.frame(folder)
    origins = compared_origins(frame, case.target, case.horizon, most_origins)
    task = {
        "origins": origins.tolist(),
        "horizon": case.horizon,
        "periods": calendar_periods(frame),
    }
    with tempfile.TemporaryDirectory() as scratch:
        frame[[case.target, *case.known]].to_csv(Path(scratch, "table.csv"))
        Path(scratch, "task.json").write_text(json.dumps(task))
        command = [python, SCRIPT, rival, scratch]
        subprocess.run(command, check=True, capture_output=True)
        forecasts = pd.read_csv(Path(scratch, "forecasts.csv"), parse_dates=["origin"])
    return forecasts.set_index(["origin", "step"])


def _forecasts(python, rival, case, folder):
    return run_rival(python, rival, case, folder)


stored_forecasts = cached(_forecasts, ignore=["python", "folder"])
