"""The one way in for a user's file."""

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ssa_lib.errors import InputError, require_choice
from ssa_lib.resources import DATA
from ssa_lib.tables.codes import blank_codes
from ssa_lib.tables.files import SHEET_SEPARATOR, is_workbook, read_sheets, read_text
from ssa_lib.tables.header import NoTable
from ssa_lib.tables.layout import Cells, read_cells
from ssa_lib.tables.numbers import parse_numbers
from ssa_lib.tables.ordering import in_order
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.resampling import resample
from ssa_lib.tables.times import read_time
from ssa_lib.tables.wide import one_time_a_row


def read_table(
    path: str | os.PathLike[str],
    *,
    time: str | Sequence[str] | None = None,
    sheet: str | int | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
    date_format: str | None = None,
    step: str | None = None,
    sort: bool = True,
    header: int | None = None,
    missing: Sequence[object] | Mapping[str, Sequence[object]] | None = None,
    where: Mapping[str, object] | None = None,
) -> pd.DataFrame:
    """Read delimited text or a workbook as it was saved. `audit` lists the repairs.

    The time, if there is one, becomes a sorted DatetimeIndex; otherwise the rows keep
    their order. The options are for files that cannot speak for themselves, and the
    error says which one is needed.

    Args:
        time: The time column, a date and a clock column, or "" to take rows as steps.
        sheet: A name, or a position from 0. By default, the first sheet with readings.
        dayfirst: Whether 01/02/2020 is in February.
        decimal: "." or ",".
        separator: One character; a space stands for any run of blanks.
        encoding: A codec such as "cp1252" or "big5".
        timezone: Where the clock was, such as "Europe/Berlin". It tells apart the hour
            that repeats in autumn.
    """
    require_choice("dayfirst", dayfirst, [None, True, False])
    require_choice("decimal", decimal, [None, ".", ","])
    if separator in ("tab", r"\t"):
        separator = "\t"
    if separator is not None and len(separator) != 1:
        raise InputError(
            f"separator={separator!r} (--separator) is not allowed: "
            "give one character, or 'tab'."
        )
    path = Path(path).expanduser()
    repairs: list[Finding] = []
    try:
        if is_workbook(path):
            frame, separator, decimal = _first_table(path, sheet, decimal, repairs)
        elif sheet is not None:
            raise InputError(
                f"It is text and has no sheet {sheet!r}: leave out sheet= (--sheet)."
            )
        else:
            frame, separator, decimal = read_cells(
                read_text(path, encoding, repairs), separator, decimal, repairs
            )
        frame, time_options = read_time(frame, time, dayfirst, date_format, repairs)
        frame = parse_numbers(frame, separator, decimal, repairs)
        frame = one_time_a_row(frame, repairs)
        frame = blank_codes(frame, repairs)
        frame = in_order(frame, timezone, sort, repairs)
        frame = resample(frame, step, repairs)
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}): "
            "give the path of a CSV or Excel file."
        ) from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from None
    frame.attrs = {"repairs": repairs, "reading": time_options}
    return frame


def _first_table(
    path: Path, sheet: str | int | None, decimal: str | None, repairs: list[Finding]
) -> Cells:
    """The cells of the first sheet with readings. A workbook has no separator."""
    for name, others, text in read_sheets(path, sheet):
        try:
            frame, _, mark = read_cells(text, SHEET_SEPARATOR, None, repairs)
        except NoTable:
            continue
        if others:
            action = f"read {name!r}; choose with sheet= (--sheet)"
            repairs.append(("", "other sheets", others, action))
        return frame, "", decimal or mark
    raise InputError(
        "No rows of numbers were found: "
        "check the workbook, or choose another sheet= (--sheet)."
    )


def load_dataset(name: str) -> pd.DataFrame:
    """One of the bundled data sets, which data/SOURCES.md describes."""
    require_choice("name", name, sorted(file.stem for file in DATA.glob("*.csv")))
    return read_table(DATA / f"{name}.csv")
