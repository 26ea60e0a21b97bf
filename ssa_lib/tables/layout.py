"""Find the table in delimited text: below any title and above any footer."""

import io
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import as_text, bare_name, columns_of_kind, distinct_cells
from ssa_lib.tables.header import NoTable, column_names, find_header, lacks_first_name
from ssa_lib.tables.joined import match_headers
from ssa_lib.tables.labels import is_plain, may_be_labels, names_labels
from ssa_lib.tables.numbers import MISSING, decimal_mark
from ssa_lib.tables.precedent import Precedent
from ssa_lib.tables.quotes import DITTO, escape_stray_quotes
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.rows import choose_separator, row_with_names, split_rows
from ssa_lib.tables.stamps import DATE
from ssa_lib.tables.trimming import trim

# The layout is judged from the top of the file, and pandas then reads all of it.
HEAD_LINES = 200  # searched for the header
HEAD_CHARACTERS = 1_000_000
WIDTH_ROWS = 20  # of readings, searched for the number of columns
DECIMAL_ROWS = 50  # of readings, searched for the decimal mark

# A blank line in a single column is a missing reading, unless so few lines are filled
# that the file must be double-spaced.
MIN_FILLED_SHARE = 0.6

_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?\d\d")


class Cells(NamedTuple):
    """A table in which only plain numbers are parsed; every other cell is text.

    Attributes:
        decimal: The decimal mark, if that is known yet.
        spelt: The columns that may hold labels. They are text, and NA is still there.
        doubtful: The marks that may, in a number like 1.234, be for thousands or not.
    """

    frame: pd.DataFrame
    header: list[str]
    separator: str
    decimal: str | None
    spelt: list[str]
    doubtful: str


def _head(text: str) -> list[str]:
    return list(islice(io.StringIO(text[:HEAD_CHARACTERS], newline=""), HEAD_LINES))


def _from_line(text: str, line: int) -> str:
    """The text from this line on, which must not be empty."""
    lines = io.StringIO(text, newline="")
    first = next(islice(lines, line, None), "")
    if not re.search(r"\w", first):
        raise NoTable(
            f"header={line} (--header) is a line with no names: "
            "count every line from 0, empty ones too."
        )
    return first + lines.read()


def read_cells(
    text: str,
    separator: str | None,
    decimal: str | None,
    header_line: int | None,
    labelled: Collection[str],
    like: Precedent,
    repairs: list[Finding],
    file: Path | None = None,
) -> Cells:
    """The table in this text. The columns in `labelled` are known to hold labels.

    `file` holds this very text, in UTF-8.
    """
    if header_line is not None:
        text = _from_line(text, header_line)
    usual_names = like.get("names", [])
    usual_separator = like.get("separator", "")
    separator = separator or choose_separator(_head(text), usual_separator, usual_names)
    text = escape_stray_quotes(text, separator)
    lines = _head(text)
    rows, first_lines = split_rows(lines, separator)
    header_row = row_with_names(rows, usual_names) if header_line is None else 0
    header, start, value_columns = find_header(rows, header_row)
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
    spelt = _spelt_columns(names, readings, labelled)

    mark = decimal or _proven_mark(names, readings)
    doubtful = _doubtful_marks(separator, readings[0])
    # pandas would read 1.234 as a little over one, which it may not be in these files.
    commas_usual = "." in doubtful or like.get("decimal") == ","
    keep_text = (commas_usual and not mark) or decimal == separator
    but_na = [cell for cell in MISSING if cell != "NA"]
    double_spaced = sum(map(any, readings)) < MIN_FILLED_SHARE * len(readings)
    first_line = first_lines[start]
    if header_line is not None or DITTO in text:
        file = None  # lines may have been cut, or quotes escaped
    try:
        frame = _read_csv(
            text,
            lines[:first_line],
            file,
            sep=r"\s+" if separator == " " else separator,
            names=names,
            index_col=False,
            decimal="," if mark == "," and separator != "," else ".",
            dtype=str if keep_text else dict.fromkeys(spelt, object),
            na_values={name: but_na if name in spelt else MISSING for name in names},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=len(names) > 1 or double_spaced,
        )
    except pd.errors.ParserError as error:
        raise _misfitting_line(error, first_line + (header_line or 0)) from error

    for name in spelt:
        frame[name] = _numbers_or_text(frame[name], name in labelled)
    _refuse_long_rows(frame, header)
    frame = match_headers(frame, header, rows[:start], value_columns, repairs)
    frame = trim(frame, text, value_columns, repairs)
    if separator == " " and frame.iloc[:, -1].hasnans:
        _refuse_short_rows(frame, text.splitlines()[first_line:], len(names))
    if DITTO in text and DITTO * 4 in text:  # a quoted ditto; one mark is found faster
        frame = _fill_dittos(frame, repairs)
    spelt = [name for name in spelt if name in columns_of_kind(frame, "O")]
    return Cells(frame, header, separator, mark, spelt, doubtful)


def _doubtful_marks(separator: str, cells: list[str]) -> str:
    """Semicolons go with decimal commas, and so do dates like 31.01.2020."""
    has_dotted_date = _DOTTED_DATE.match(next(filter(DATE.fullmatch, cells), ""))
    if separator == ";":
        return "."
    if separator == ",":
        return "," if has_dotted_date else ""
    return ".," if has_dotted_date else ","


def _proven_mark(names: list[str], readings: list[list[str]]) -> str | None:
    """The decimal mark of the first readings. A label such as 1.2 proves nothing."""
    are_readings = [not names_labels(name) for name in names]
    rows = (compress(row, are_readings) for row in readings[:DECIMAL_ROWS])
    mark = decimal_mark(chain.from_iterable(rows))
    return None if mark == "both" else mark


def _spelt_columns(
    names: list[str], readings: list[list[str]], labelled: Collection[str]
) -> list[str]:
    """The columns that are known to hold labels, or whose first cells may be some."""
    known = set(map(bare_name, labelled))
    spelt = []
    for place, name in enumerate(names):
        cells = [row[place] for row in readings if place < len(row)]
        if bare_name(name) in known or may_be_labels(name, cells):
            spelt.append(name)
    return spelt


def _numbers_or_text(column: pd.Series, labelled: bool) -> pd.Series:
    """Whole numbers if no spelling is lost by that, and otherwise text."""
    if labelled or not all(map(is_plain, column.iloc[:1].dropna())):
        return as_text(column)
    codes, cells = distinct_cells(column)
    if (codes < 0).any() or not all(map(is_plain, cells)):
        return as_text(column)
    return pd.Series(cells.astype("int64")[codes], column.index)


def _fill_dittos(frame: pd.DataFrame, repairs: list[Finding]) -> pd.DataFrame:
    for name in columns_of_kind(frame, "O"):
        dittos = frame[name] == DITTO
        if dittos.any():
            above = frame[name].mask(dittos).ffill()
            frame[name] = frame[name].mask(dittos, above)
            action = "read as the cell above"
            repairs.append((name, "ditto marks", int(dittos.sum()), action))
    return frame


class _Readings(io.TextIOBase):
    """The text from `start` to its last cell as a file. StringIO would copy it all."""

    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.place = start
        self.end = len(text)
        while self.end > start and text[self.end - 1] in "\r\n ":
            self.end -= 1

    def read(self, size: int | None = -1) -> str:
        start = self.place
        if size is None or size < 0:
            size = self.end
        self.place = min(start + size, self.end)
        return self.text[start : self.place]


def _read_csv(
    text: str, above: list[str], file: Path | None, **options: Any
) -> pd.DataFrame:
    """The lines after those `above`, from the `file` if it gives the same.

    pandas reads a file on several cores. It reads in chunks, which is quicker, unless
    a column's type differs among them.
    """
    start = sum(map(len, above))
    readings = _Readings(text, start)
    plain_end = text[readings.end :] in ("", "\n", "\r\n")
    plain_start = all(line.endswith("\n") for line in above)
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            if file and plain_start and plain_end:
                # A line that does not fit is reported below, counted from `start`.
                with suppress(pd.errors.ParserError):
                    skipped = len(above)
                    return pd.read_csv(
                        file, skiprows=skipped, compression=None, **options
                    )
            return pd.read_csv(readings, **options)
    except pd.errors.DtypeWarning:
        return pd.read_csv(_Readings(text, start), low_memory=False, **options)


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
