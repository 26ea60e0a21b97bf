"""What the benchmarks share: a stopwatch, a cache for peers' accuracy, simulated data and the page of results."""

import re
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

DOCS = Path(__file__).parent.parent / "docs"
cached = joblib.Memory(
    Path(__file__).parent / ".cache", verbose=0
).cache  # never for a timing


def timed(job, *args, **kwargs):
    """Call `job` and return its result and the wall seconds it took."""
    start = time.perf_counter()
    return job(*args, **kwargs), time.perf_counter() - start


def _cell(value):
    if isinstance(value, float):
        return (
            ""
            if np.isnan(value)
            else f"{value:,.0f}"
            if 1000 <= value < 1e7
            else f"{value:.4g}"
        )
    return str(value)


def publish(name, table):
    """Print a DataFrame, and put it under the comment `name` in docs/benchmarks.md."""
    table = table.reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    text = "".join(f"| {' | '.join(map(_cell, row))} |\n" for row in rows)
    print(text, flush=True)
    page, marker = DOCS / "benchmarks.md", f"<!-- {name} -->\n"
    before, after = page.read_text(encoding="utf-8").split(marker)
    after = re.sub(r"\A\n(\|.*\n)+", "", after)
    page.write_text(f"{before}{marker}\n{text}{after}", encoding="utf-8")


def simulated_table(rows, columns):
    """Hourly drifting inputs, and a target `y` with a daily cycle that follows two of them with a delay."""
    rng, times = (
        np.random.default_rng(0),
        pd.date_range("2010-01-01", periods=rows, freq="h", name="time"),
    )
    inputs = (
        pd.DataFrame(rng.normal(0, 5, (rows, columns - 1)), times)
        .ewm(span=24)
        .mean()
        .add_prefix("x")
    )
    delayed = inputs.shift(2, fill_value=0)
    cycle = 3 * np.sin(2 * np.pi * np.arange(rows) / 24)
    return inputs.assign(
        y=20 + cycle + delayed["x0"] + delayed["x1"].abs() + rng.normal(0, 0.3, rows)
    ).round(4)
