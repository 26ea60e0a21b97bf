"""The default fit with its backtest, against Chronos-2's backtest of the same origins.

python benchmarks/forecast_speed.py RIVALS_PYTHON DATA_FOLDER
"""

import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
from cases import Case
from common import publish, simulated_table, timed
from forecast_limits import watch
from rivals import run_rival

import ssa_lib as ssa

CASE = Case("tetouan_load_hourly", "zone2_power", 24)
YEAR = 8760  # hours


def measure(frame, target):
    """In a fresh process, so the time includes importing and starting the workers."""
    sizes = []
    threading.Thread(target=watch, args=(sizes,), daemon=True).start()
    _, seconds = timed(lambda: ssa.Forecaster(target, 24, progress=False).fit(frame))
    return {"seconds": seconds, "peak MB": max(sizes) / 1e6}


def main(python, folder):
    tables = {
        "ssa-lib, Tetouan": (CASE.frame(folder), CASE.target),
        "ssa-lib, 8,760 simulated rows": (simulated_table(YEAR, 5), "y"),
        "ssa-lib, 87,600 simulated rows": (simulated_table(10 * YEAR, 5), "y"),
    }
    chronos = run_rival(python, "chronos", CASE, folder, most_origins=YEAR)
    rows = {"Chronos-2, Tetouan": {"seconds": chronos["seconds"].iloc[0]}}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, arguments in tables.items():
            rows[name] = pool.submit(measure, *arguments).result()
    publish("forecast_speed", pd.DataFrame(rows).T.rename_axis("run"))


if __name__ == "__main__":
    main(*sys.argv[1:])
