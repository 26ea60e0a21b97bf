"""The one way in for a user's file."""

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.resources import DATA
from ssa_lib.tables.codes import blank_codes, blank_marks
from ssa_lib.tables.columns import blanked, holds_text
from ssa_lib.tables.files import ENCODINGS, is_workbook, read_sheets, read_text
from ssa_lib.tables.header import NoTable
from ssa_lib.tables.labels import find_labels, keep_rows
from ssa_lib.tables.layout import Cells, read_cells
from ssa_lib.tables.numbers import parse_digits, parse_numbers
from ssa_lib.tables.options import (
    by_column,
    checked_missing,
    checked_separator,
    checked_where,
)
from ssa_lib.tables.ordering import in_order
from ssa_lib.tables.precedent import Precedent
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.resampling import FINER, LONE_READING, resample
from ssa_lib.tables.sheets import SHEET_SEPARATOR, as_csv, covers_last, mark_of_text
from ssa_lib.tables.time_columns import filled_down
from ssa_lib.tables.times import read_time
from ssa_lib.tables.wide import one_time_a_row

REMEMBERED_NAMES = 5  # enough to know the header again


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
    hour_25: str | None = None,
    date_format: str | None = None,
    day_start: str | None = None,
    step: str | None = None,
    sort: bool = True,
    header: int | None = None,
    missing: Sequence[object] | Mapping[str, Sequence[object]] | None = None,
    where: Mapping[str, object] | None = None,
    like: Precedent | None = None,
) -> pd.DataFrame:
    """Read delimited text or a workbook as it was saved. `audit` lists the repairs.

    The time, if there is one, becomes a sorted DatetimeIndex; otherwise the rows keep
    their order. The options are for files that cannot speak for themselves, and the
    error says which one is needed. `read_table(new_file, **frame.attrs["reading"])`
    reads another file of the same kind as this one was read.

    Args:
        time: The time column, a date and a clock column, or "" to take rows as steps.
        sheet: A name, or a position from 0. By default, the first sheet with readings.
        dayfirst: Whether 01/02/2020 is in February.
        decimal: "." or ",".
        separator: One character; a space stands for any run of blanks.
        encoding: A codec such as "cp1252" or "big5".
        timezone: Where the clock was, such as "Europe/Berlin". It tells apart the hour
            that repeats in autumn.
        hour_25: Whether hour 25 of that day is the "repeated" one or the "last".
        date_format: How the time is written, such as "%d %m %Y %H:%M".
        day_start: When a day that passes midnight under one date starts, such as
            "08:00", or "-04:00" for 20:00 on the day before.
        step: A longer step, such as "1h", over which the readings are averaged.
        sort: If False, every row is kept, in the file's order.
        header: The line that holds the names, counted from 0.
        missing: The values that stand for no reading, such as [-200, "ERR"], or a dict
            of such lists by column. [] says that every number is real.
        where: The label of the rows to keep, such as {"store": 1}.
        like: What an earlier file showed, as its `attrs["reading"]` holds it. It
            settles only what this file leaves open.
    """
    require_choice("dayfirst", dayfirst, [None, True, False])
    require_choice("decimal", decimal, [None, ".", ","])
    require_choice("hour_25", hour_25, [None, "repeated", "last"])
    if header is not None:
        require_count("header", header, least=0)
    separator = checked_separator(separator)
    missing = checked_missing(missing)
    where = checked_where(where)
    path = Path(path).expanduser()
    first_file = like is None
    like = like or {}
    labelled = [*where, *like.get("labels", {})]
    repairs: list[Finding] = []
    try:
        if is_workbook(path):
            cells, sheet_name = _sheet_cells(
                path, sheet, decimal, header, labelled, like, repairs
            )
        elif sheet is not None:
            raise InputError(
                f"It is text and has no sheet {sheet!r}: leave out sheet= (--sheet)."
            )
        else:
            sheet_name = like.get("sheet")
            text, plain = read_text(path, _encodings(encoding, like), repairs)
            file = path if plain else None
            cells = read_cells(
                text, separator, decimal, header, labelled, like, repairs, file
            )

        frame = cells.frame if time == "" else filled_down(cells.frame, repairs)
        if first_file:
            labels = find_labels(frame[cells.spelt])
        else:
            labels = by_column(frame, like.get("labels"), strict=False)
        frame = keep_rows(frame, by_column(frame, where, first_file), repairs)
        frame = blank_marks(frame, by_column(frame, missing, first_file), repairs)
        for name in cells.spelt:
            if not labels.get(name) and "NA" in np.asarray(frame[name]):
                frame[name] = blanked(frame[name], frame[name] == "NA")

        # 01 may be a month, so it is a label only if the time does not take it.
        spellings = frame[list(labels)]
        frame = parse_digits(frame)
        frame, time_options = read_time(
            frame, time, dayfirst, date_format, repairs, day_start
        )
        for name in frame.columns.intersection(spellings.columns):
            frame[name] = spellings[name].array

        same_dialect = cells.separator == like.get("separator")
        frame, mark = parse_numbers(
            frame,
            labels,
            cells.separator,
            cells.doubtful,
            decimal or cells.decimal,
            like.get("decimal") if same_dialect else None,
            repairs,
        )
        frame = one_time_a_row(frame, timezone, repairs)
        listed = by_column(frame, missing, strict=False)
        frame, precedent = blank_codes(frame, listed, like, repairs)
        texts = [name for name, column in frame.items() if holds_text(column)]
        frame = in_order(frame, timezone, hour_25, sort, repairs)
        n_times = frame.index.nunique() if step else len(frame)
        frame = resample(frame, step, repairs)
        if step and n_times == 1 and like.get("finer"):
            repairs.append((frame.index.name, LONE_READING, 1, "taken for its mean"))
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}): "
            "give the path of a CSV or Excel file."
        ) from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from None

    precedent |= {
        "encoding": encoding or like.get("encoding"),
        "sheet": sheet_name,
        "separator": cells.separator,
        "decimal": mark,
        "finer": like.get("finer", n_times > FINER * len(frame)),
        "names": list(filter(None, cells.header))[:REMEMBERED_NAMES],
        "labels": {name: labels.get(name, False) for name in texts},
    }
    given = {
        "timezone": timezone,
        "hour_25": hour_25,
        "step": step,
        "missing": missing,
        "where": where or None,
    }
    reading = {name: value for name, value in given.items() if value is not None}
    frame.attrs = {
        "repairs": repairs,
        "reading": {**reading, **time_options, "like": precedent},
    }
    return frame


def _encodings(encoding: str | None, like: Precedent) -> list[str]:
    if encoding:
        return [encoding]
    usual = like.get("encoding")
    return ["utf-8", usual] if usual else ENCODINGS


def _sheet_cells(
    path: Path,
    sheet: str | int | None,
    decimal: str | None,
    header: int | None,
    labelled: list[str],
    like: Precedent,
    repairs: list[Finding],
) -> tuple[Cells, str | None]:
    """The cells of the first sheet with readings, and its name if it was asked for.

    A workbook has no separator.
    """
    usual = like.get("sheet")
    usual_mark = None if like.get("separator") else like.get("decimal")
    for name, others, grid in covers_last(read_sheets(path, sheet, usual)):
        mark = decimal or mark_of_text(grid, usual_mark)
        try:
            text = as_csv(grid, mark or ".")
            cells = read_cells(
                text, SHEET_SEPARATOR, mark, header, labelled, like, repairs
            )
        except NoTable:
            continue
        if others:
            action = f"read {name!r}; choose with sheet= (--sheet)"
            repairs.append(("", "other sheets", others, action))
        return cells._replace(separator=""), usual if sheet is None else name
    raise InputError(
        "No rows of numbers were found: "
        "check the workbook, or choose another sheet= (--sheet) or header= (--header)."
    )


def load_dataset(name: str) -> pd.DataFrame:
    """One of the bundled data sets, which data/SOURCES.md describes."""
    require_choice("name", name, sorted(file.stem for file in DATA.glob("*.csv")))
    return read_table(DATA / f"{name}.csv")
