"""What the benchmarks share: a stopwatch, a cache for peers' accuracy, and the results folder."""

import time
from pathlib import Path

import joblib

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
