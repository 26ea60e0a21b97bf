"""Find the table in delimited text: below any title and above any footer."""

import io
import re
import warnings
from itertools import chain, islice
from typing import Any

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.header import column_names, find_header, lacks_first_name
from ssa_lib.tables.numbers import MISSING, decimal_mark
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.rows import split_rows
from ssa_lib.tables.trimming import trim

Cells = tuple[pd.DataFrame, str, str | None]

# The layout is judged from the top of the file, and pandas then reads all of it.
HEAD_LINES = 200  # searched for the header
HEAD_CHARACTERS = 1_000_000
WIDTH_ROWS = 20  # of readings, searched for the number of columns
DECIMAL_ROWS = 50  # of readings, searched for the decimal mark

# A blank line in a single column is a missing reading, unless so few lines are filled
# that the file must be double-spaced.
MIN_FILLED_SHARE = 0.6


def read_cells(
    text: str, separator: str | None, decimal: str | None, repairs: list[Finding]
) -> Cells:
    """The table, its separator, and its decimal mark if that is known yet.

    Only plain numbers are parsed; every other cell is still text.
    """
    head = io.StringIO(text[:HEAD_CHARACTERS], newline="")
    lines = list(islice(head, HEAD_LINES))
    separator, rows, first_lines = split_rows(lines, separator)
    header, start, value_columns = find_header(rows)
    rows_above = sum(map(any, rows[:start]))
    titles = rows_above - 1 if header else rows_above
    if titles:
        finding = "title or unit lines above the readings"
        repairs.append(("", finding, titles, "skipped"))

    readings = rows[start:]
    if lacks_first_name(header, readings, separator):
        header = ["", *header]
    width = max(map(len, readings[:WIDTH_ROWS]))
    names = column_names(header, width, repairs)

    mark = decimal or decimal_mark(chain.from_iterable(readings[:DECIMAL_ROWS]))
    if mark == "both":
        mark = None
    # pandas would read 1.234 as a little over one, which it may not be in these files.
    keep_text = (separator == ";" and not mark) or decimal == separator
    double_spaced = sum(map(any, readings)) < MIN_FILLED_SHARE * len(readings)
    first_line = first_lines[start]
    first_character = sum(map(len, lines[:first_line]))
    try:
        frame = _read_csv(
            text[first_character:].encode().rstrip(b"\r\n "),
            sep=r"\s+" if separator == " " else separator,
            names=names,
            index_col=False,
            decimal="," if mark == "," and separator != "," else ".",
            dtype=str if keep_text else None,
            na_values=MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=len(names) > 1 or double_spaced,
        )
    except pd.errors.ParserError as error:
        raise _misfitting_line(error, first_line) from error

    _refuse_long_rows(frame, header)
    frame = trim(frame, text, value_columns, repairs)
    if separator == " " and frame.iloc[:, -1].hasnans:
        _refuse_short_rows(frame, text.splitlines()[first_line:], len(names))
    return frame, separator, mark


def _read_csv(data: bytes, **options: Any) -> pd.DataFrame:
    """Read in chunks, which is quicker, unless a column's type differs among them."""
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            return pd.read_csv(io.BytesIO(data), **options)
    except pd.errors.DtypeWarning:
        return pd.read_csv(io.BytesIO(data), low_memory=False, **options)


def _misfitting_line(error: pd.errors.ParserError, first_line: int) -> InputError:
    """pandas' complaint, with its line counted from the top of the file."""

    def from_top(number: re.Match[str]) -> str:
        return str(int(number[0]) + first_line)

    detail = str(error).split("error: ")[-1]
    detail = re.sub(r"(?<=line )\d+", from_top, detail).strip()
    return InputError(f"{detail}: every row must fit the header, so correct that line.")


def _refuse_long_rows(frame: pd.DataFrame, header: list[str]) -> None:
    if not header or len(header) >= frame.shape[1]:
        return
    too_long = frame.iloc[:, len(header) :].notna().any(axis=1)
    if too_long.any():
        raise InputError(
            f"Row {too_long.argmax() + 1} has more fields than the {len(header)} names "
            "in the header: name every column, put quotes round cells that hold the "
            "separator, or give separator= (--separator)."
        )


def _refuse_short_rows(frame: pd.DataFrame, lines: list[str], width: int) -> None:
    """For lines whose cells are separated by blanks."""
    filled = [line for line in lines if line.strip()]
    for row, line in enumerate(filled):
        fields = len(line.split())
        if fields < width and row in frame.index:
            raise InputError(
                f"Row {row + 1} has {fields} of {width} fields: "
                "between spaces an empty one cannot be placed, "
                "so write NA there or give separator= (--separator)."
            )
