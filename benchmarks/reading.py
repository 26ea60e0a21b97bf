"""Reading and auditing a file with no options, against pandas with every option given. The target is 2 times."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import publish, timed

from ssa_lib.tables import audit, read_table

DIALECTS = {
    "ISO": ("%Y-%m-%d %H:%M:%S", {}),
    "European": ("%d.%m.%Y %H:%M", {"sep": ";", "decimal": ",", "encoding": "cp1252"}),
}


def readings(rows):
    """Four sensors read every minute, with one value in a thousand missing."""
    rng = np.random.default_rng(0)
    values = rng.normal([500, 20, 60, 1000], [100, 5, 10, 8], (rows, 4)).round(2)
    values[rng.random(values.shape) < 0.001] = np.nan
    times = pd.date_range("2020-01-01", periods=rows, freq="min", name="time")
    return pd.DataFrame(values, times, ["load", "température", "humidity", "pressure"])


def with_pandas(path, form, options):
    frame = pd.read_csv(path, **options)
    return frame.set_index(pd.to_datetime(frame.pop("time"), format=form))


def with_kit(path):
    frame = read_table(path)
    audit(frame)
    return frame


def race(path, rows, form, options, repeats):
    """The best of several alternating runs, after checking that both give the same table."""
    table = readings(rows)
    days, clocks = (
        pd.factorize(part) for part in (table.index.normalize(), table.index.time)
    )
    day_form, clock_form = form.split()
    clock_texts = pd.Index([clock.strftime(clock_form) for clock in clocks[1]])
    stamps = (
        days[1].strftime(day_form)[days[0]] + " " + clock_texts[clocks[0]]
    )  # quicker than a strftime a row
    table.set_axis(stamps.rename("time")).to_csv(path, **options)
    seconds = []
    for _ in range(repeats):
        (expected, peer), (found, ours) = (
            timed(with_pandas, path, form, options),
            timed(with_kit, path),
        )
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
        seconds.append((peer, ours))
    peer, ours = np.min(seconds, axis=0)
    return {"pandas_s": peer, "read_and_audit_s": ours, "ratio": ours / peer}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        results = {
            (name, rows): race(Path(folder) / "table.csv", rows, *dialect, repeats)
            for rows, repeats in [(1_000_000, 2), (20_000, 5)]
            for name, dialect in DIALECTS.items()
        }
    publish("reading", pd.DataFrame(results).T.rename_axis(["dialect", "rows"]))
