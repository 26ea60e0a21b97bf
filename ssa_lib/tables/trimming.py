"""Drop the rows and columns of a table that are not readings."""

import re
from functools import partial

import numpy as np
import pandas as pd

from ssa_lib.tables.numbers import as_float
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.rows import cell_kind

FOOTER_ROWS = 29  # rows searched from the end; a footer is a few lines
_OTHER_LINES = 5  # such as titles, which a count of the rows may take in
_SHEET_ROWS = 100_000  # a longer file is a machine's, and has no subtotals
_ROUNDED_SUM = 1e-3  # a total may be that of values with more digits
_SUBTOTALS = ("total", "summe", "ergebnis", "小计", "合计", "汇总")
_TOTAL = re.compile(r"((grand )?totals?|sum(me)?|gesamt|[合总]计)\W*", re.I)
_STATISTIC = re.compile(r"(average|mean|m(in|ax)(imum)?|平均值?|最[大小]值)\W*", re.I)
_ONLY_SEPARATORS = re.compile(r'[\r\n][ "]*[,;|\t][,;|\t "]*(?![^\r\n])')
_GIVEN_NAME = re.compile(r"(unnamed|column)_\d+")  # by `column_names`


def trim(
    frame: pd.DataFrame, text: str, value_columns: list[int], repairs: list[Finding]
) -> pd.DataFrame:
    """Drop empty rows, comments, footers and spare columns."""
    # A row with something in the last column of values is neither empty nor a comment.
    # Looking only at the others keeps a long file quick.
    suspects = frame[frame.iloc[:, value_columns[-1]].isna()]
    comments = suspects.iloc[:, 0].astype(str).str.startswith("# ")
    skipped = {
        "empty rows": _empty_rows(suspects, text),
        "comment lines": set(suspects.index[comments]),
        "footer lines": _footer_rows(frame, value_columns),
        "subtotals": _subtotals(frame) if value_columns[0] == 0 else set(),
    }
    dropped: set[int] = set()
    for finding, rows in skipped.items():
        if rows := rows - dropped:
            repairs.append(("", finding, len(rows), "skipped"))
            dropped |= rows
    if dropped:
        frame = frame.drop(index=list(dropped))

    unnamed = [name for name in frame.columns if _GIVEN_NAME.fullmatch(name)]
    spare = [name for name in unnamed if not frame[name].count()]
    if spare:
        repairs.append(("", "empty columns with no name", len(spare), "skipped"))
    return frame.drop(columns=spare)


def _empty_rows(frame: pd.DataFrame, text: str) -> set[int]:
    """The rows with no value, if the file has lines of nothing but separators.

    NA,NA or a blank in a single column is a step with no reading, and stays.
    """
    empty = frame.index[frame.isna().all(axis=1)]
    if len(empty) and frame.shape[1] > 1 and _ONLY_SEPARATORS.search(text):
        return set(empty)
    return set()


def _subtotals(frame: pd.DataFrame) -> set[int]:
    """The rows with a word such as "Jan Total" where the others have their time."""
    first = frame.iloc[:, 0]
    if first.dtype.kind != "O" or len(frame) > _SHEET_ROWS:
        return set()
    # One search of all the cells is far quicker than a search of each.
    cells = " ".join(map(str, first.tolist())).lower()
    words = "|".join(word for word in _SUBTOTALS if word in cells)
    if not words:
        return set()
    return set(frame.index[first.str.contains(words, case=False, na=False)])


def _is_sum(column: pd.Series) -> bool:
    """Whether the last cell is the sum of the others, with either decimal mark."""
    for mark in ".,":
        *above, last = column.dropna().map(partial(as_float, mark=mark))
        if len(above) > 1 and last and np.isclose(sum(above), last, _ROUNDED_SUM):
            return True
    return False


def _footer_rows(frame: pd.DataFrame, value_columns: list[int]) -> set[int]:
    """The totals, statistics and remarks below the last reading."""
    upwards = frame.iloc[-FOOTER_ROWS:].iloc[::-1]
    footer = set()
    for row, values in zip(upwards.index, upwards.to_numpy(object), strict=True):
        if pd.isna(values).all():
            continue
        if not _is_footer(values, frame, value_columns):
            break
        footer.add(row)
    return footer


def _counts_the_rows(cells: list[str], n_rows: int) -> bool:
    """Whether these are a remark and the number of lines, as in "END OF REPORT,203"."""
    *words, count = cells
    if not words or any(cell_kind(word) != "text" for word in words):
        return False
    return abs(as_float(count) - n_rows) <= _OTHER_LINES


def _is_footer(
    values: np.ndarray, frame: pd.DataFrame, value_columns: list[int]
) -> bool:
    """Whether this row of the frame is a total, a statistic or a remark."""
    places = np.flatnonzero(~pd.isna(values)).tolist()
    cells = [str(values[place]).strip() for place in places]
    first = places[0]
    labels = frame.iloc[:, first]
    comes_once = (labels == values[first]).sum() == 1  # or it is a category
    if _TOTAL.fullmatch(cells[0]) and comes_once:
        return True
    # In a column of names, such as those of samples, any row has a word of its own.
    stands_out = first in value_columns or not labels.iloc[:FOOTER_ROWS].is_unique
    is_short = pd.isna(values[value_columns[-1]]) or first in value_columns
    if stands_out and is_short and comes_once and _counts_the_rows(cells, len(frame)):
        return True
    if first in value_columns and _STATISTIC.fullmatch(cells[0]):
        return True
    if all(cell_kind(cell) == "text" for cell in cells):
        is_remark = first in value_columns or (stands_out and comes_once)
        return is_remark and len(cells) < len(values)
    lacks_only_its_time = first == 1 and frame.iloc[:, 0].isna().sum() == 1
    return lacks_only_its_time and _is_sum(labels)
