"""Splits in time, and windows. An *origin* is the last row that a forecast reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_count
from ssa_lib.tables import Grid

PARTS = ("training", "validation", "test")
_SUM_TOLERANCE = 1e-6  # shares such as thirds do not sum to exactly 1


def split_rows(n_rows: int, shares: Sequence[float]) -> dict[str, range]:
    """Consecutive row ranges for the training, validation and test parts."""
    if (
        np.shape(shares) != (len(PARTS),)
        or min(shares) <= 0
        or abs(sum(shares) - 1) > _SUM_TOLERANCE
    ):
        raise InputError(
            f"split={shares!r} is not allowed: "
            "give three shares that sum to 1, like (0.7, 0.15, 0.15)."
        )
    edges = [0, round(n_rows * shares[0]), round(n_rows * (1 - shares[2])), n_rows]
    return {part: range(edges[i], edges[i + 1]) for i, part in enumerate(PARTS)}


def behind(values: np.ndarray, origins: np.ndarray, window: int) -> np.ndarray:
    """The `window` rows that end at each origin."""
    return values[origins[:, None] + np.arange(1 - window, 1)]


def ahead(values: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
    """The `horizon` rows that follow each origin."""
    return values[origins[:, None] + np.arange(1, horizon + 1)]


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
