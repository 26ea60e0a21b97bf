"""What a report command costs beyond its fit. It takes about two minutes.

The search is short, since its time is in both figures and only adds noise.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import publish, simulated_table, timed

from ssa_lib.resources import DATA

TRIALS = 2
SMALL_REPEATS = 2
LARGE_ROWS = 100_000
LARGE_COLUMNS = 10
FIT = """
import sys, time
import ssa_lib as ssa

frame = ssa.read_table(sys.argv[1])
model = ssa.{estimator}(**{settings}, n_trials={trials}, n_jobs=1)
start = time.perf_counter()
model.fit(frame)
print(time.perf_counter() - start)
"""
COMMAND = "import sys; from ssa_lib.cli import main; sys.exit(main())"
ESTIMATORS = {"forecast": "Forecaster", "sensor": "SoftSensor"}


def python(code, *arguments):
    """What some code prints in a fresh process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def measure(report, file, settings, repeats, out):
    """The fastest fit and the fastest command, in seconds."""
    fit = FIT.format(estimator=ESTIMATORS[report], settings=settings, trials=TRIALS)
    flags = [f"--{name}={value}" for name, value in settings.items()]
    flags += [f"--trials={TRIALS}", "--jobs=1", f"--out={out}"]
    fits = []
    commands = []
    for _ in range(repeats):
        fits.append(float(python(fit, file)))
        commands.append(timed(python, COMMAND, report, file, *flags)[1])
    return {"fit": min(fits), "command": min(commands)}


def main():
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.csv")
        simulated_table(LARGE_ROWS, LARGE_COLUMNS).to_csv(large)
        size = f"{LARGE_ROWS:,} rows × {LARGE_COLUMNS}"
        cases = {
            ("forecast", "load.csv, 24 ahead"): {"target": "load", "horizon": 24},
            ("forecast", f"{size}, 24 ahead"): {"target": "y", "horizon": 24},
            ("sensor", "penicillin.csv"): {"target": "penicillin", "group": "batch"},
            ("sensor", size): {"target": "y"},
        }
        for (report, table), settings in cases.items():
            is_large = table.startswith(size)
            file = large if is_large else DATA / table.split(",")[0]
            repeats = 1 if is_large else SMALL_REPEATS
            out = Path(folder, report)
            rows[report, table] = measure(report, file, settings, repeats, out)
    seconds = pd.DataFrame(rows).T.rename_axis(["report", "table"])
    seconds["extra"] = seconds["command"] - seconds["fit"]
    publish("reports", seconds.round(1))


if __name__ == "__main__":
    main()
