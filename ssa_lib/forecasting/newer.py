"""Rows that come after a fit: joined to the stored ones, or refused."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.rows import as_table, past_times, with_future
from ssa_lib.forecasting.schedule import Schedule
from ssa_lib.tables import Grid, find_column, require_one_series
from ssa_lib.tables.columns import number_column
from ssa_lib.tables.resampling import LONE_READING

_SPACINGS_TO_SHOW_A_STEP = 2  # one may only be a gap
_LONGEST_SHORT_GAP = 3
_OTHER_UNIT = 100  # times: no series moves so far, but a change of unit does
_STANDBY = 300  # times below its usual size: a closed plant still draws more
_LOW_QUANTILE = 0.05
_LEAST_SHARE_KEPT = 0.5  # of the readings: to lose more is surely a slip
_SAME_ROWS = 1e-3  # of the target's spread: more is not rounding


def _own_columns(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    table = as_table(frame)
    require_one_series(table)
    labels = [find_column(table, name) for name in names]
    return table[labels].set_axis(names, axis=1)


def _require_same_step(target: pd.Series, grid: Grid) -> None:
    """Readings at a longer step are evenly apart on the grid, or all far apart."""
    spacings = np.diff(np.flatnonzero(target.notna()))
    if len(spacings) < _SPACINGS_TO_SHOW_A_STEP:
        return
    if np.gcd.reduce(spacings) > 1 or spacings.min() > _LONGEST_SHORT_GAP + 1:
        raise InputError(
            f"The new readings are at least {spacings.min()} steps apart, but the "
            f"model reads steps of {grid}: give rows at that step, or fit a model on "
            "these."
        )


def _require_same_unit(new: pd.Series, stored: pd.Series, n_cycle: int) -> None:
    """Zeros show no unit, and small values only if the series is never so small."""
    sizes = new[new != 0].abs().dropna()
    stored = stored.abs()
    if sizes.empty or not stored.max():
        return
    smallest_peak = stored.quantile(_LOW_QUANTILE)
    if len(new) >= n_cycle:
        smallest_peak = stored.rolling(n_cycle, min_periods=1).max()[n_cycle:].min()
    usual = stored[stored > 0].median()
    too_large = sizes.median() > _OTHER_UNIT * stored.max()
    too_small = sizes.max() < smallest_peak / _OTHER_UNIT
    if too_large or (too_small and sizes.median() < usual / _STANDBY):
        raise InputError(
            f"The new values of {new.name!r} are about {sizes.median():.3g}, and the "
            f"model's were about {usual:.3g}: they must be in "
            "the same unit, so convert them, or fit a model on them."
        )


def _require_whole_step(frame: pd.DataFrame) -> None:
    repairs = getattr(frame, "attrs", {}).get("repairs", [])
    if any(finding == LONE_READING for _, finding, _, _ in repairs):
        raise InputError(
            f"The file has one reading in the step from {frame.index[0]}, and the "
            "model reads the mean of each step: give all of that step's rows."
        )


def _checked(
    stored: pd.DataFrame, frame: pd.DataFrame, features: Features
) -> pd.DataFrame:
    """The user's rows on the model's grid, if they have its step and its unit."""
    grid = features.grid
    target = features.target
    _require_whole_step(frame)
    rows = grid.align(_own_columns(frame, list(stored.columns)), target)
    rows[target] = number_column(rows, target)

    readings = rows[target]
    unseen = readings[readings.index > past_times(stored, target)[-1]]
    if grid.seconds and unseen.count():
        readings = unseen
    n_cycle = max([features.lags, *features.periods[:1]])
    _require_same_step(readings, grid)
    _require_same_unit(readings.dropna(), stored[target], n_cycle)
    return rows


def _latest_start(stored: pd.DataFrame, grid: Grid) -> Any:
    """After a gap as long as the stored rows, none of them would be read."""
    return grid.after(stored.index[-1], len(stored))[-1]


def with_newer(
    stored: pd.DataFrame, frame: pd.DataFrame, features: Features
) -> pd.DataFrame:
    """The user's rows, after the stored ones if they follow on from those."""
    grid = features.grid
    rows = _checked(stored, frame, features)
    if grid.seconds and stored.index[0] < rows.index[0] <= _latest_start(stored, grid):
        earlier = stored[stored.index < rows.index[0]]
        rows = grid.align(pd.concat([earlier, rows]), features.target)
    return rows


def _before(rows: pd.DataFrame, stored: pd.DataFrame, target: Any) -> pd.DataFrame:
    """The stored rows before these, unless that would lose most of the readings."""
    kept = stored[stored.index < rows.index[0]]
    n_left = kept[target].count() + rows[target].count()
    n_stored = stored[target].count()
    if n_left < _LEAST_SHARE_KEPT * n_stored:
        raise InputError(
            f"overwrite from {rows.index[0]} would leave {n_left:,} of the model's "
            f"{n_stored:,} readings: give the rows up to the present, or fit a model "
            "on these."
        )
    return kept


def merged(
    stored: pd.DataFrame,
    frame: pd.DataFrame,
    features: Features,
    schedule: Schedule,
    overwrite: bool,
) -> pd.DataFrame:
    """All stored values and all of the user's. Where both have one, hers counts.

    With `overwrite`, no stored value is kept from her first row on.
    """
    grid = features.grid
    target = features.target
    rows = _checked(stored, frame, features)
    if rows.index[-1] < stored.index[0] or rows.index[0] > _latest_start(stored, grid):
        raise InputError(
            f"The rows given run from {rows.index[0]} to {rows.index[-1]}, and the "
            f"model's end at {past_times(stored, target)[-1]}: `update` takes rows "
            "that follow on from its own, so give those, or fit a model on these."
        )
    differences = (rows[target] - stored[target]).abs().dropna()
    if overwrite:
        stored = _before(rows, stored, target)
    elif not grid.seconds and differences.median() > _SAME_ROWS * features.unit:
        raise InputError(
            "The table has no dates, and these rows differ from the model's of the "
            "same numbers: give the whole table, with the new rows at its end."
        )
    rows = grid.align(rows.combine_first(stored)[stored.columns], target)
    return with_future(rows, grid, target, schedule)


def with_coming(
    rows: pd.DataFrame, future: pd.DataFrame, features: Features
) -> pd.DataFrame:
    """`rows`, with the known columns' coming values from `future`, where it has any."""
    known = [name for name in features.known.columns if name in rows]
    coming = features.grid.align(_own_columns(future, known))
    n_past = len(past_times(rows, features.target))
    stated = rows.iloc[n_past:]
    if not features.grid.seconds:
        coming = coming.iloc[: len(stated)]
        coming = coming.set_axis(stated.index[: len(coming)])
    if known and not coming.index.isin(stated.index).any():
        raise InputError(
            f"future has no row from {stated.index[0]} to {stated.index[-1]}: "
            "give the known inputs at the times that are forecast."
        )
    coming = coming.reindex(stated.index).combine_first(stated[known])
    return pd.concat([rows.iloc[:n_past], coming])
