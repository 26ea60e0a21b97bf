"""Read a file as a DataFrame."""

import os

import pandas as pd

from ssa_lib.errors import require_choice
from ssa_lib.resources import DATA
from ssa_lib.tables.columns import find_column


def read_table(
    path: str | os.PathLike[str], *, time: str | None = None, sheet: str | None = None, dayfirst: bool | None = None
) -> pd.DataFrame:
    """Read a CSV file. Its time, if it has one, becomes a sorted DatetimeIndex."""
    frame = pd.read_csv(path)
    dated = [name for name in frame if frame[name].head().astype(str).str.match(r"\d{4}-\d\d-\d\d").all()]
    if time or dated:
        label = find_column(frame, time or dated[0])
        frame = frame.set_index(pd.to_datetime(frame.pop(label), dayfirst=bool(dayfirst))).sort_index(kind="stable")
    return frame


def load_dataset(name: str) -> pd.DataFrame:
    """One of the bundled data sets, which data/SOURCES.md describes."""
    require_choice("name", name, sorted(file.stem for file in DATA.glob("*.csv")))
    return read_table(DATA / f"{name}.csv")
