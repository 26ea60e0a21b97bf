"""Open a text file or a workbook as delimited text, within the limits."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import find_name
from ssa_lib.tables.repairs import Finding

LIMITS = {
    "bytes": 10**9,
    "rows": 10**7,
    "columns": 10**4,
    "unpacked bytes": 10**9,
    "cells": 5 * 10**7,
}
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def require_within(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"It has {count:,} {what}: the limit is {LIMITS[what]:,}, so export a smaller part."
        )


def is_workbook(path: Path) -> bool:
    """Judged by content, because many an .xls export is text."""
    require_within("bytes", path.stat().st_size)
    with path.open("rb") as file:
        return file.read(4) in _WORKBOOK_MARKS


def read_text(path: Path, encoding: str | None, repairs: list[Finding]) -> str:
    from charset_normalizer import from_bytes

    data = path.read_bytes()
    require_within("rows", data.count(b"\n"))
    choices = [encoding] if encoding else ["utf-8", "utf-16", "gb18030", "cp1252"]
    match = from_bytes(
        data, cp_isolation=choices, threshold=1.0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"It is not {' or '.join(choices)} text: save it as CSV UTF-8 or give encoding= (--encoding)."
        )
    if not encoding and not match.encoding.startswith("utf"):
        repairs.append(
            (
                "",
                f"text read as {match.encoding}",
                1,
                "if names look wrong, give encoding= (--encoding)",
            )
        )
    return str(match).replace("\0", "").strip("\ufeff\x1a")


def sniff(head: list[str]) -> str:
    """The separator of the readings, which lie between any title and any footer. A space stands for any blanks."""
    lines = [
        line.rstrip("\r\n")
        for line in head
        if line.strip() and not line.startswith("#")
    ]
    lines = [re.sub(r"\"[^\"]*\"|'", "", line) for line in lines[len(lines) // 2 :]]
    sample = sorted(lines[: len(lines) // 2 + 1], key=len)[
        -5:
    ]  # the longest have no empty cells cut off
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]
    try:
        return sniffer.sniff("\n".join(sample), "\t;|,").delimiter
    except csv.Error:
        return " "


def _cell(cell: Any) -> Any:
    if isinstance(cell, timedelta):  # how Excel holds 24:00
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return (
        f"{cell:.4f}" if isinstance(cell, float) and cell == round(cell, 3) else cell
    )  # 1.234 would be ambiguous


def _check_unpacked(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        require_within(
            "unpacked bytes", sum(part.file_size for part in archive.infolist())
        )
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(
                    rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096)
                )
            if corner:
                columns = sum(
                    (letter - 64) * 26**place
                    for place, letter in enumerate(corner[1][::-1])
                )
                require_within("cells", columns * int(corner[2]))


def read_sheets(path: Path, sheet: str | int | None) -> Iterator[tuple[str, int, str]]:
    """The name of each sheet (or the chosen one), how many others there are, and its cells as CSV."""
    from python_calamine import CalamineError

    try:
        if zipfile.is_zipfile(path):
            _check_unpacked(path)
        with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
            names = book.sheet_names
            if sheet is not None:
                numbered = isinstance(sheet, int) and 0 <= sheet < len(names)
                names = [
                    names[int(sheet)] if numbered else find_name(names, sheet, "sheet")
                ]
            for name in names:
                text, cells = (
                    io.StringIO(),
                    pd.read_excel(
                        book, name, header=None, dtype=object, na_filter=False
                    ),
                )
                csv.writer(text, delimiter=";").writerows(
                    map(_cell, row) for row in cells.to_numpy()
                )
                yield name, len(names) - 1, text.getvalue()
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"It does not open as a workbook ({error}): save it again as xlsx or CSV."
        ) from error
