"""A forecast or a backtest as a CSV file.

They hold only times and numbers, so nothing needs quoting. A backtest can have millions
of cells, and `DataFrame.to_csv` takes over twice as long for them.
"""

from pathlib import Path

import pandas as pd

from ssa_lib.reports.formats import has_hours


def _cells(column: pd.Series, with_hours: bool) -> list[str]:
    """Most times and readings come once for each step ahead, but are written once."""
    places, values = pd.factorize(column)
    if not isinstance(values, pd.DatetimeIndex):
        texts = list(map(repr, values.tolist()))
    elif with_hours and values.is_normalized and values.tz is None:
        texts = list(values.strftime("%Y-%m-%d %H:%M:%S"))  # pandas would drop 00:00
    else:
        texts = list(values.astype(str))
    texts.append("")  # a missing value has the place -1
    return [texts[place] for place in places.tolist()]


def write_forecasts(table: pd.DataFrame, path: Path, times: pd.Index) -> None:
    """Write a table's columns in full. If `times` have hours, so do the table's."""
    columns = [_cells(column, has_hours(times)) for _, column in table.items()]
    lines = [",".join(table.columns), *map(",".join, zip(*columns, strict=True))]
    path.write_text("\n".join(lines) + "\n", encoding="ascii")
