"""Reading and auditing a file with no options, against pandas with every option given.

The target is 2 times.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import publish, timed

from ssa_lib.tables import audit, read_table

ISO = ("%Y-%m-%d %H:%M:%S", {})
EUROPEAN = ("%d.%m.%Y %H:%M", {"sep": ";", "decimal": ",", "encoding": "cp1252"})
BATCH_ROWS = 500
REPEATS = {1_000_000: 2, 20_000: 5}  # for each number of rows


def readings(rows):
    """Four sensors read every minute, with one value in a thousand missing."""
    rng = np.random.default_rng(0)
    values = rng.normal([500, 20, 60, 1000], [100, 5, 10, 8], (rows, 4)).round(2)
    values[rng.random(values.shape) < 0.001] = np.nan
    times = pd.date_range("2020-01-01", periods=rows, freq="min", name="time")
    return pd.DataFrame(values, times, ["load", "température", "humidity", "pressure"])


def batches(rows):
    """The same, with a batch's label and a column of text."""
    numbers = pd.Series(np.arange(rows) // BATCH_ROWS)
    states = np.random.default_rng(0).choice(["run", "idle", "clean"], rows)
    return readings(rows).assign(batch=numbers.map("B{:04}".format).array, state=states)


CASES = {
    "ISO": (readings, *ISO),
    "European": (readings, *EUROPEAN),
    "ISO, batch and text": (batches, *ISO),
}


def with_pandas(path, form, options):
    frame = pd.read_csv(path, **options)
    return frame.set_index(pd.to_datetime(frame.pop("time"), format=form))


def with_kit(path):
    frame = read_table(path)
    audit(frame)
    return frame


def stamps(times, form):
    """The times as text. Each day and clock time is formatted once, for speed."""
    day_form, clock_form = form.split()
    day_codes, days = pd.factorize(times.normalize())
    clock_codes, clocks = pd.factorize(times.time)
    day_texts = days.strftime(day_form)
    clock_texts = pd.Index([clock.strftime(clock_form) for clock in clocks])
    return day_texts[day_codes] + " " + clock_texts[clock_codes]


def compare(path, table, form, options, repeats):
    """The best of several alternating runs, which must give the same table."""
    table.index = stamps(table.index, form).rename("time")
    table.to_csv(path, **options)
    seconds = []
    for _ in range(repeats):
        expected, pandas_seconds = timed(with_pandas, path, form, options)
        found, kit_seconds = timed(with_kit, path)
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
        seconds.append((pandas_seconds, kit_seconds))
    pandas_best, kit_best = np.min(seconds, axis=0)
    return {
        "pandas_s": pandas_best,
        "read_and_audit_s": kit_best,
        "ratio": kit_best / pandas_best,
    }


if __name__ == "__main__":
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for rows, repeats in REPEATS.items():
            for name, (make, form, options) in CASES.items():
                results[name, rows] = compare(path, make(rows), form, options, repeats)
    publish("reading", pd.DataFrame(results).T.rename_axis(["dialect", "rows"]))
