"""Exports that were joined end to end, each under a header of its own."""

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import bare_name
from ssa_lib.tables.repairs import Finding


def match_headers(
    frame: pd.DataFrame,
    header: list[str],
    above: list[list[str]],
    value_columns: list[int],
    repairs: list[Finding],
) -> pd.DataFrame:
    """Put the rows below each repeated header into the columns that it names.

    The titles and units `above` the first readings may be repeated with it.
    """
    rows = _header_rows(frame, header, value_columns)
    if not rows:
        return frame
    repairs.append(("", "repeated header rows", len(rows), "matched by name"))
    cells = frame.to_numpy(object, copy=True)
    titles = _title_rows(cells, rows, above)
    cells[titles] = np.nan
    for row, end in zip(rows, [*rows[1:], len(frame)], strict=True):
        names = ["" if pd.isna(cell) else str(cell) for cell in cells[row]]
        block = cells[row:end].copy()
        cells[row:end] = np.nan
        for old, new in _places(names, header, pd.notna(block).any(axis=0)).items():
            cells[row:end, new] = block[:, old]
    matched = pd.DataFrame(cells, frame.index, frame.columns)
    return matched.drop(index=frame.index[rows + titles]).infer_objects()


def _header_rows(
    frame: pd.DataFrame, header: list[str], value_columns: list[int]
) -> list[int]:
    """The rows in which at least half of the filled cells are the header's names."""
    # A header turns columns of numbers into text. One alone is the time.
    texts = [place for place in value_columns if frame.dtypes.iloc[place].kind == "O"]
    if len(texts) < min(2, len(value_columns)):
        return []
    spellings = (str, str.lower, str.upper, str.title)
    names = {spell(name) for name in header if name for spell in spellings}
    named = frame.iloc[:, [texts[0], texts[-1]]].isin(names).any(axis=1)
    known = set(map(bare_name, names))
    rows = []
    for row in np.flatnonzero(named).tolist():
        cells = frame.iloc[row].dropna()
        if sum(bare_name(cell) in known for cell in cells) >= len(cells) / 2:
            rows.append(row)
    return rows


def _title_rows(
    cells: np.ndarray, header_rows: list[int], above: list[list[str]]
) -> list[int]:
    """The rows round repeated headers that repeat a title or a line of units."""
    titles = [set(filter(None, row)) for row in above if any(row)]
    reach = range(-len(above), len(above))
    near = {row + offset for row in header_rows for offset in reach}
    found = []
    for row in sorted(near - set(header_rows)):
        if 0 <= row < len(cells):
            filled = {str(cell).strip() for cell in cells[row] if pd.notna(cell)}
            if filled in titles:
                found.append(row)
    return found


def _places(names: list[str], header: list[str], filled: np.ndarray) -> dict[int, int]:
    """For each filled column under a repeated header, its place in the first one."""
    first = header + [""] * (len(names) - len(header))
    free = {place: bare_name(name) for place, name in enumerate(first)}
    places = {}
    for old in np.flatnonzero(filled).tolist():
        wanted = bare_name(names[old])
        fitting = [place for place in free if free[place] == wanted]
        if not fitting:
            raise InputError(
                f"A repeated header has the name {names[old]!r}, which the first "
                "lacks: joined tables must share their names, so rename that column."
            )
        places[old] = old if old in fitting else fitting[0]
        del free[places[old]]
    return places
