"""Memory of a short search on the largest tables that a forecaster accepts.

python benchmarks/forecast_limits.py
"""

import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil
from common import publish, timed

import ssa_lib as ssa

CASES = [  # rows, step, horizon, inputs, whether those are known in advance
    (8760, "h", 720, 20, True),
    (23_000, "h", 720, 20, True),
    (432_000, "min", 31, 4, False),
    (432_000, "min", 1, 19, False),
]


def watch(sizes):
    """The memory of this process and its workers, with shared pages counted once."""
    me = psutil.Process()
    while True:
        with suppress(psutil.NoSuchProcess):
            processes = (me, *me.children(recursive=True))
            sizes.append(sum(each.memory_full_info().pss for each in processes))
        time.sleep(0.1)


def measure(n_rows, step, horizon, n_inputs, known):
    sizes = []
    threading.Thread(target=watch, args=(sizes,), daemon=True).start()
    rng = np.random.default_rng(0)
    times = pd.date_range("2023", periods=n_rows, freq=step)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_inputs)), times).add_prefix("x")
    inputs = list(frame)
    cycle = np.sin(2 * np.pi * (times.hour + times.minute / 60) / 24)
    frame["y"] = cycle + rng.normal(0, 0.2, n_rows)
    frame.iloc[-horizon:, -1] = np.nan
    options = {"n_trials": 8, "epochs": 3, "n_jobs": 2, "progress": False}
    model = ssa.Forecaster("y", horizon, known=inputs if known else (), **options)
    _, seconds = timed(model.fit, frame)
    model.predict()
    return {"seconds": seconds, "peak MB": max(sizes) / 1e6}


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [pool.submit(measure, *case).result() for case in CASES]
    names = ["rows", "step", "horizon", "inputs", "known"]
    index = pd.MultiIndex.from_tuples(CASES, names=names)
    publish("forecast_limits", pd.DataFrame(rows, index))
