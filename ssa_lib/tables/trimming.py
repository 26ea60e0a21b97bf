"""Drop the rows and columns of a table that are not readings."""

import re

import numpy as np
import pandas as pd

from ssa_lib.tables.numbers import as_float
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.rows import cell_kind

FOOTER_ROWS = 29  # rows searched from the end; a footer is a few lines
_OTHER_LINES = 5  # such as titles, which a count of the rows may take in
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
    }
    dropped: set[int] = set()
    for finding, rows in skipped.items():
        if rows:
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


def _counts_the_rows(cells: list[str], labels: pd.Series) -> bool:
    """Whether these are a remark and the number of lines, as in "END OF REPORT,203"."""
    *words, count = cells
    if not words or any(cell_kind(word) != "text" for word in words):
        return False
    other_lines = as_float(count) - len(labels)
    return abs(other_lines) <= _OTHER_LINES and (labels == words[0]).sum() == 1


def _is_footer(
    values: np.ndarray, frame: pd.DataFrame, value_columns: list[int]
) -> bool:
    """Whether this row of the frame is a total, a statistic or a remark."""
    places = np.flatnonzero(~pd.isna(values)).tolist()
    cells = [str(values[place]).strip() for place in places]
    first = places[0]
    labels = frame.iloc[:, first]
    # A "Total" that comes more than once is a category.
    if _TOTAL.fullmatch(cells[0]) and (labels == values[first]).sum() == 1:
        return True
    # In a column of names, such as those of samples, any row has a word of its own.
    stands_out = first in value_columns or not labels.iloc[:FOOTER_ROWS].is_unique
    is_short = pd.isna(values[value_columns[-1]]) or first in value_columns
    if stands_out and is_short and _counts_the_rows(cells, labels):
        return True
    if first not in value_columns:
        return False
    if _STATISTIC.fullmatch(cells[0]):
        return True
    only_text = all(cell_kind(cell) == "text" for cell in cells)
    return only_text and len(cells) < len(values)
