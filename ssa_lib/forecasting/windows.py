"""Cutting a series into windows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_count
from ssa_lib.models.examples import ahead, behind
from ssa_lib.tables import Grid


def run_lengths(present: np.ndarray) -> np.ndarray:
    """For each row, the length of the run of present rows that ends with it."""
    rows = np.arange(len(present))
    return rows - np.maximum.accumulate(np.where(present, -1, rows))


def make_windows(
    values: ArrayLike | pd.DataFrame,
    window: int,
    horizon: int = 1,
    target: object = None,
    return_times: bool = False,
) -> tuple[Any, ...]:
    """Cut a series into inputs (window, step, column) and targets (window, step ahead).

    `target` names the column to forecast, by default the first. No window spans a
    missing value or a gap in a time index. A single series gives inputs of shape
    (window, step). With `horizon=0` there are no targets, so the last window is the one
    to forecast from.

    `return_times` adds a third result: for each window, the time of the last row that
    it or its targets hold.

    Examples:
        >>> [len(make_windows(range(10), window=3, horizon=h)[0]) for h in (0, 1, 2)]
        [8, 7, 6]
    """
    require_count("window", window)
    require_count("horizon", horizon, least=0)
    frame = pd.DataFrame(values)
    if target is not None and target not in frame:
        raise InputError(
            f"target={target!r} is not a column: choose from {list(frame.columns)}."
        )
    frame = Grid.of(frame).align(frame)
    rows = frame.to_numpy(float)
    complete = np.isfinite(rows).all(axis=1)
    ends = np.flatnonzero(run_lengths(complete) >= window + horizon)
    if not len(ends):
        raise InputError(
            f"window + horizon is {window + horizon}, "
            "but no run of complete rows is that long: "
            "shorten them, or leave out columns with many gaps."
        )
    origins = ends - horizon
    column = 0 if target is None else frame.columns.get_loc(target)
    series = rows[:, column]
    x = behind(series if np.ndim(values) == 1 else rows, origins, window)
    y = ahead(series, origins, horizon)
    return (x, y, frame.index[ends]) if return_times else (x, y)
