"""Write tables that are safe to open in a spreadsheet."""

import os
import re
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

_FORMULA = re.compile(r"(?![+-]\d*\.?\d+([eE][+-]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(
    frame: pd.DataFrame, path: str | os.PathLike[str] | TextIO, index: bool = True
) -> None:
    """Write UTF-8, with an apostrophe before text that a spreadsheet would run as a formula.

    A file gets the byte-order mark only if Excel needs it, since other programs take it for part of a name.
    """
    safe = pd.DataFrame(frame).rename(index=_inert, columns=_inert)
    safe.index.names, safe.columns.names = (
        [_inert(name) for name in axis.names] for axis in safe.axes
    )
    for place, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(
                place, pd.array([_inert(cell) for cell in safe.iloc[:, place]], object)
            )
    text = safe.to_csv(index=index, lineterminator="\n")
    if isinstance(path, str | os.PathLike):
        Path(path).write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig")
    else:
        path.write(text)
