"""A user's table as evenly spaced rows, with room for the steps to forecast."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables import Grid, find_column, target_column
from ssa_lib.tables.times import index_by_time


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
        return table
    cells = text.astype(str).rename(columns=str).reset_index(drop=True)
    index = index_by_time(cells, None, None, []).index
    if isinstance(index, pd.DatetimeIndex):
        return table.set_axis(index.rename("time"))
    return table


def column_labels(table: pd.DataFrame, names: Any) -> list[Any]:
    """The labels of the columns that one name, or several, refer to. Each once."""
    names = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(find_column(table, name) for name in names))


def with_future(
    rows: pd.DataFrame, grid: Grid, target: Any, horizon: int
) -> pd.DataFrame:
    """The rows up to the target's last reading, and then exactly `horizon` more."""
    read = np.flatnonzero(rows[target].notna())
    if not len(read):
        raise InputError(
            f"The target {target!r} is empty: "
            "a forecast starts from its last reading, so give some."
        )
    index = rows.index[: read[-1] + 1]
    return rows.reindex(index.append(grid.after(index[-1], horizon)))


def select_rows(
    table: pd.DataFrame, target: Any, inputs: Any, known: list[Any], horizon: int
) -> tuple[pd.DataFrame, Grid]:
    """The target, as the first column, and the inputs, from its first reading on."""
    series = target_column(table, target)
    if series.name in known:
        raise InputError(
            f"known names the target {series.name!r}: "
            "its future is what we forecast, so remove it."
        )
    labels = column_labels(table, table.columns if inputs is None else inputs)
    table = table[list(dict.fromkeys([series.name, *labels, *known]))].copy()
    table[series.name] = series.to_numpy()

    grid = Grid.of(table)
    rows = grid.align(table)
    rows = rows.iloc[rows[series.name].notna().argmax() :]
    if horizon >= len(rows):
        raise InputError(
            f"horizon={horizon} is longer than the {len(rows)} rows of data: "
            "shorten it."
        )
    return with_future(rows, grid, series.name, horizon), grid


def require_known(rows: pd.DataFrame, known: list[Any], horizon: int) -> None:
    """Refuse rows that lack the coming values of a column that is known in advance."""
    for name in known:
        coming = rows[name].iloc[-horizon:]
        missing = coming.isna() | coming.isin([np.inf, -np.inf])
        if missing.any():
            raise InputError(
                f"{name!r} is declared known in advance but has no value at "
                f"{missing.idxmax()}: add rows for the {horizon} step(s) to forecast, "
                "with the target left empty, or pass them as predict(future=...)."
            )
