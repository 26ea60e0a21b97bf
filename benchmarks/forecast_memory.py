"""Memory of a long one-worker search, and how time and memory grow with the rows.

python benchmarks/forecast_memory.py
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil
from common import publish, simulated_table, timed

import ssa_lib as ssa
from ssa_lib.pipeline.objective import Objective


def measure(frame, target, n_trials):
    """Runs in a fresh process, which is its own only worker."""
    sizes = []
    trial = Objective.__call__

    def watched(objective, params):
        sizes.append(psutil.Process().memory_info().rss / 1e6)
        return trial(objective, params)

    Objective.__call__ = watched
    _, seconds = timed(
        ssa.Forecaster(target, 7, n_trials=n_trials, n_jobs=1, progress=False).fit,
        frame,
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return {
        "trials": n_trials,
        "seconds": seconds,
        "peak MB": peak,
        "MB gained after trial 10": np.max(sizes[9:]) - sizes[9],
    }


if __name__ == "__main__":
    runs = {
        "100,000 simulated rows": (simulated_table(100_000, 20), "y", 40),
        "10,000 simulated rows": (simulated_table(10_000, 20), "y", 40),
        "bundled load": (ssa.load_dataset("load"), "load", 100),
    }
    with ProcessPoolExecutor(2, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = {name: pool.submit(measure, *run) for name, run in runs.items()}
    publish(
        "forecast_memory",
        pd.DataFrame(
            {name: job.result() for name, job in results.items()}
        ).T.rename_axis("table"),
    )
