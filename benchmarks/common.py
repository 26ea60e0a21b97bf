"""What the benchmarks share.

A stopwatch, a cache for peers' accuracy, simulated data and the page of results.
"""

import re
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

DOCS = Path(__file__).parent.parent / "docs"
CACHE = Path(__file__).parent / ".cache"
cached = joblib.Memory(CACHE, verbose=0).cache  # never for a timing


def timed(job, *args, **kwargs):
    """Call `job` and return its result and the wall seconds it took."""
    start = time.perf_counter()
    result = job(*args, **kwargs)
    return result, time.perf_counter() - start


def _cell(value):
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= value < 1e7 else f"{value:.4g}"


def publish(name, table):
    """Print a DataFrame, and put it under the comment `name` in docs/benchmarks.md."""
    table = table.reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    text = "".join(f"| {' | '.join(map(_cell, row))} |\n" for row in rows)
    print(text, flush=True)
    page = DOCS / "benchmarks.md"
    marker = f"<!-- {name} -->\n"
    before, after = page.read_text(encoding="utf-8").split(marker)
    after = re.sub(r"\A\n(\|.*\n)+", "", after)
    page.write_text(f"{before}{marker}\n{text}{after}", encoding="utf-8")


def simulated_table(rows, columns):
    """Hourly drifting inputs, and a target `y`.

    The target has a daily cycle, and follows two of the inputs with a delay.
    """
    rng = np.random.default_rng(0)
    times = pd.date_range("2010-01-01", periods=rows, freq="h", name="time")
    shocks = pd.DataFrame(rng.normal(0, 5, (rows, columns - 1)), times)
    inputs = shocks.ewm(span=24).mean().add_prefix("x")
    delayed = inputs.shift(2, fill_value=0)
    cycle = 3 * np.sin(2 * np.pi * np.arange(rows) / 24)
    y = 20 + cycle + delayed["x0"] + delayed["x1"].abs() + rng.normal(0, 0.3, rows)
    return inputs.assign(y=y).round(4)
