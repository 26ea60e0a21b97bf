"""Write tables that are safe to open in a spreadsheet."""

import os
import re
from pathlib import Path
from typing import TextIO

import pandas as pd

_FORMULA = re.compile(
    r"(?![+-]\d*\.?\d+([eE][+-]?\d+)?\Z)"  # not a signed number
    r"(\s*[=+\-@]|[\t\r])"
)


def _inert(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA.match(cell):
        return f"'{cell}"
    return cell


def write_csv(
    frame: pd.DataFrame, path: str | os.PathLike[str] | TextIO, index: bool = True
) -> None:
    """Write UTF-8, with an apostrophe before text that would run as a formula.

    A file gets the byte-order mark only if Excel needs it, since other programs take
    it for part of a name.
    """
    safe = pd.DataFrame(frame).rename(index=_inert, columns=_inert)
    safe.index.names = [_inert(name) for name in safe.index.names]
    safe.columns.names = [_inert(name) for name in safe.columns.names]
    for place, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biufmM":  # neither numbers nor times
            cells = [_inert(cell) for cell in safe.iloc[:, place]]
            safe.isetitem(place, pd.array(cells, object))
    text = safe.to_csv(index=index, lineterminator="\n")
    if isinstance(path, str | os.PathLike):
        encoding = "ascii" if text.isascii() else "utf-8-sig"
        Path(path).write_text(text, encoding=encoding)
    else:
        path.write(text)
