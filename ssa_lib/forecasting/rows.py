"""A user's table as evenly spaced rows, with room for the steps to forecast."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.schedule import Schedule
from ssa_lib.tables import Grid, find_column
from ssa_lib.tables.counters import counted_rows, falling_counter
from ssa_lib.tables.times import index_by_time

_MOST_STEPS_FOR_A_ROW = 10


def as_table(frame: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """A DataFrame with its time as the index, even if that came as a column or text."""
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise InputError(
            f"A {type(frame).__name__} is not a table: "
            "give a DataFrame, such as read_table(file)."
        )
    table = pd.DataFrame(frame)
    if isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        return table
    times = [name for name, dtype in table.dtypes.items() if dtype.kind == "M"]
    if times:
        return table.set_index(times[0])

    text = table.select_dtypes(["object", "string"])
    if table.index.dtype.kind == "O" and table.index.nlevels == 1:
        text.insert(0, "index of the table", table.index)
    if text.empty:
        return _by_counter(table)
    cells = text.astype(str).rename(columns=str).reset_index(drop=True)
    index = index_by_time(cells, None, None, []).index
    if isinstance(index, pd.DatetimeIndex):
        return table.set_axis(index.rename("time"))
    return _by_counter(table)


def _by_counter(table: pd.DataFrame) -> pd.DataFrame:
    """Without times, a column such as elapsed hours may show order and gaps."""
    if falling_counter(table):
        table = table[::-1].reset_index(drop=True)
    numbers = counted_rows(table)
    if numbers is None:
        return table
    if numbers[-1] > _MOST_STEPS_FOR_A_ROW * len(table):
        raise InputError(
            f"The column of elapsed time spans {numbers[-1]:,} steps, and only "
            f"{len(table):,} have a row: keep the rows after its last long gap."
        )
    return table.set_axis(numbers).reindex(range(numbers[-1] + 1))


def column_labels(table: pd.DataFrame, names: Any) -> list[Any]:
    """The labels of the columns that one name, or several, refer to. Each once."""
    if names is None:
        return []
    names = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(find_column(table, name) for name in names))


def past_times(rows: pd.DataFrame, target: Any) -> pd.Index:
    """The rows' times, up to the target's last reading."""
    read = np.flatnonzero(rows[target].notna())
    if not len(read):
        raise InputError(
            f"The target {target!r} is empty: "
            "a forecast starts from its last reading, so give some."
        )
    return rows.index[: read[-1] + 1]


def with_future(
    rows: pd.DataFrame, grid: Grid, target: Any, schedule: Schedule
) -> pd.DataFrame:
    """The rows up to the target's last reading, and then those to forecast."""
    past = past_times(rows, target)
    return rows.reindex(past.append(schedule.coming(past[-1], grid)))


def require_known(rows: pd.DataFrame, features: Features, schedule: Schedule) -> None:
    """Refuse coming values of a known column that are absent, or of unknown effect."""
    past = past_times(rows, features.target)
    end = schedule.covered(past[-1], features.grid)[-1]
    rows = rows.iloc[len(past) :].loc[:end]
    for name in features.known.columns:
        coming = rows[name]
        missing = coming.isna() | coming.isin([np.inf, -np.inf])
        if missing.any():
            raise InputError(
                f"{name!r} is declared known in advance but has no value at "
                f"{missing.idxmax()}: give its values up to {end}, in rows with the "
                "target left empty or, in Python, as predict(future=...)."
            )
    if not features.limits:
        return
    coming = features.known.transform(rows)
    for name, categories in features.known.categories.items():
        of_name = coming[[f"{name}={category}" for category in categories]]
        is_new = ~of_name.any(axis=1)
        if is_new.any():
            raise InputError(
                f"{name!r} is {rows[name][is_new.idxmax()]!r} at {is_new.idxmax()}, "
                "but never was while the target was read: its effect must be learnt "
                f"from the past, so use one of {categories}."
            )
    for (name, values), (low, high) in zip(
        coming.items(), features.limits["known"].T, strict=True
    ):
        if low == high and (values != low).any():
            raise InputError(
                f"{name!r} changes at {(values != low).idxmax()}, but never did while "
                "the target was read: its effect must be learnt from the past, so give "
                "rows in which it changes, or leave it out of `known`."
            )
