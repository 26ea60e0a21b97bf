"""Write tables that are safe to open in a spreadsheet."""

import os
import re
from typing import Any, TextIO

import pandas as pd

_FORMULA = re.compile(r"(?![+-]\d*\.?\d+([eE][+-]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str] | TextIO, index: bool = True) -> None:
    """Write UTF-8 with the mark that Excel needs, and an apostrophe before text that it would run as a formula."""
    safe = pd.DataFrame(frame).rename(index=_inert, columns=_inert)
    safe.index.names, safe.columns.names = ([_inert(name) for name in axis.names] for axis in safe.axes)
    for place, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(place, pd.array([_inert(cell) for cell in safe.iloc[:, place]], object))
    safe.to_csv(path, index=index, encoding="utf-8-sig", lineterminator="\r\n")
