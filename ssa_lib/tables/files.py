"""Open a text file or a workbook, within the limits."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import find_name
from ssa_lib.tables.garbled import require_legible
from ssa_lib.tables.repairs import Finding

LIMITS = {
    "bytes": 10**9,
    "rows": 10**7,
    "columns": 10**4,
    "unpacked bytes": 10**9,
    "cells": 5 * 10**7,
}
ENCODINGS = ["utf-8", "gb2312", "cp1252"]  # strictest first; UTF-16 shows by its mark
SHEET_HEAD_BYTES = 4096  # a sheet states its size at the top of its XML
_CACHED_BYTES = 2**18  # so many fit in the processor's cache
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how xlsx and xls begin
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def require_within(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"It has {count:,} {what}: "
            f"the limit is {LIMITS[what]:,}, so export a smaller part."
        )


def is_workbook(path: Path) -> bool:
    """Judged by content, because many an .xls export is text."""
    require_within("bytes", path.stat().st_size)
    with path.open("rb") as file:
        return file.read(4) in _WORKBOOK_MARKS


def _count_lines(data: bytes) -> int:
    """As `data.count`, but several times quicker."""
    codes = np.frombuffer(data, np.uint8)
    pieces = np.array_split(codes, len(codes) // _CACHED_BYTES + 1)
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)


def read_text(
    path: Path, encodings: list[str], repairs: list[Finding]
) -> tuple[str, bool]:
    """The text, in the first encoding that fits, and whether it is plain UTF-8."""
    from bs4 import UnicodeDammit

    data = path.read_bytes()
    if len(data) > LIMITS["rows"]:
        require_within("rows", _count_lines(data))
    if not data:
        return "", False
    decoded = UnicodeDammit(data, user_encodings=encodings)
    if len(decoded.tried_encodings) > len(encodings):
        raise InputError(
            f"It is not {' or '.join(encodings)} text: "
            "save it as CSV UTF-8 or give encoding= (--encoding)."
        )
    if len(decoded.tried_encodings) > 1:
        action = "if names look wrong, give encoding= (--encoding)"
        repairs.append(("", f"text read as {decoded.original_encoding}", 1, action))
    text = str(decoded.unicode_markup)
    if encodings == ENCODINGS:  # an encoding that was given is believed
        require_legible(text, data, str(decoded.original_encoding))
    if "\0" in text:  # much quicker than a replacement that finds none
        text = text.replace("\0", "")
    # Joined files have a byte-order mark each, and DOS marks the end of a file.
    text = text.replace("\ufeff", "").strip("\x1a")
    whole = len(text) == len(str(decoded.unicode_markup))
    return text, whole and decoded.original_encoding == "utf-8"


def _column_number(letters: bytes) -> int:
    """A spreadsheet's column as a number: A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_unpacked(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        require_within("unpacked bytes", size)
        for name in archive.namelist():
            with archive.open(name) as part:
                last_cell = _LAST_CELL.search(part.read(SHEET_HEAD_BYTES))
            if last_cell:
                letters, row = last_cell.groups()
                require_within("cells", _column_number(letters) * int(row))


def _chosen_sheets(
    names: list[str], sheet: str | int | None, usual: str | None
) -> list[str]:
    if sheet is None and len(names) > 1:
        sheet = usual
    if sheet is None:
        return names
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return [names[sheet]]
    return [find_name(names, sheet, "sheet")]


def read_sheets(
    path: Path, sheet: str | int | None, usual: str | None
) -> Iterator[tuple[str, int, np.ndarray]]:
    """Each sheet, or the chosen one: its name, the number of others, and its cells.

    Among several sheets, the `usual` one is read unless another is chosen.
    """
    from python_calamine import CalamineError

    try:
        if zipfile.is_zipfile(path):
            _check_unpacked(path)
        with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
            names = _chosen_sheets(book.sheet_names, sheet, usual)
            for name in names:
                cells = book.parse(name, header=None, dtype=object, na_filter=False)
                yield name, len(names) - 1, cells.to_numpy()
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"It does not open as a workbook ({error}): save it again as xlsx or CSV."
        ) from error
