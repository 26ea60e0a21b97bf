"""What the benchmarks share: a stopwatch, a cache for peers' accuracy, simulated data and the results folder."""

import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

RESULTS = Path(__file__).parent / "results"
cached = joblib.Memory(Path(__file__).parent / ".cache", verbose=0).cache  # never for a timing


def timed(job, *args, **kwargs):
    """Call `job` and return its result and the wall seconds it took."""
    start = time.perf_counter()
    return job(*args, **kwargs), time.perf_counter() - start


def publish(name, table):
    """Print a DataFrame and store it as results/<name>.csv, which docs/benchmarks.md shows."""
    table.to_csv(RESULTS / f"{name}.csv", float_format="%.4g")
    print(table.to_string(float_format="{:.4g}".format), flush=True)


def simulated_table(rows, columns):
    """Hourly drifting inputs, and a target `y` with a daily cycle that follows two of them with a delay."""
    rng, times = np.random.default_rng(0), pd.date_range("2010-01-01", periods=rows, freq="h", name="time")
    inputs = pd.DataFrame(rng.normal(0, 5, (rows, columns - 1)), times).ewm(span=24).mean().add_prefix("x")
    delayed = inputs.shift(2, fill_value=0)
    cycle = 3 * np.sin(2 * np.pi * np.arange(rows) / 24)
    return inputs.assign(y=20 + cycle + delayed["x0"] + delayed["x1"].abs() + rng.normal(0, 0.3, rows)).round(4)
