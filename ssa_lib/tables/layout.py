"""Find the table in delimited text: below any title, above any footer, under the right names."""

import csv
import io
import re
import warnings
from collections import Counter
from itertools import islice, pairwise
from typing import Any

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.files import require_within, sniff
from ssa_lib.tables.numbers import MISSING, as_number, decimal_mark, is_missing
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import CLOCK, DATE

Cells = tuple[pd.DataFrame, str, str | None]
HEAD = 200  # lines searched for the header
_UNIT = re.compile(r"[(\[].*[)\]]|[kmg]?(wh?|var|pa)|°.|%|m/s|hpa|bar|utc|units?", re.I)
_TOTAL = re.compile(r"((grand )?totals?|sum(me)?|gesamt|[合总]计)\W*", re.I)
_STATISTIC = re.compile(r"(average|mean|m(in|ax)(imum)?|平均值?|最[大小]值)\W*", re.I)
_UNIT_SIGNS = str.maketrans(
    {"癈": "°C", "癋": "°F", "礸": "µg"}
)  # the same bytes in GB18030 and Windows-1252


class NoTable(InputError):
    """There are no readings here, though another sheet may have some."""


def _kind(cell: str) -> str:
    if is_missing(cell):
        return "missing"
    return (
        "value"
        if as_number(cell) or DATE.fullmatch(cell) or CLOCK.fullmatch(cell)
        else "text"
    )


def _split(
    lines: list[str], separator: str | None
) -> tuple[str, list[list[str]], list[int]]:
    """The separator, the cells of each row, and the line at which each row begins."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        separator, lines = separator or declared[1], ["", *lines[1:]]
    lines = [
        re.sub(r"^# (?!of )", "", line) for line in lines
    ]  # NumPy writes its header as a comment
    name, *below = [line.strip() for line in lines if line.strip()] or [""]
    if (
        not separator and _kind(name) == "text" and "," not in name
    ):  # 1,5 under a lone name is one number
        lone = sum(
            is_missing(cell) or bool(as_number(cell)) for cell in below[:20]
        ) >= 0.9 * len(below[:20])
        separator = (
            "\t"
            if lone and "\t" not in name and decimal_mark(below) != "both"
            else None
        )
    separator = separator or sniff(lines)
    lines = (
        [line.expandtabs(1).strip() for line in lines] if separator == " " else lines
    )
    parser = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, begins = [], [0]
    for row in parser:
        require_within("columns", len(row))
        rows.append([cell.strip() for cell in row])
        begins.append(parser.line_num)
    return separator, rows, begins


def _numbers_columns(cells: list[str], count: int) -> bool:
    """Whether this row is a header of numbers: 0, 1, 2 as pandas heads an array, or evenly spaced wavelengths."""
    labels = [int(cell) for cell in cells if cell.isdecimal()]
    steps = {after - before for before, after in pairwise(labels)}
    even = len(steps) == 1 and min(steps) > 0 and len(labels) == count - (not cells[0])
    return even and (labels[:3] == [0, 1, 2] or len(labels) >= 10)


def _find_header(rows: list[list[str]]) -> tuple[list[str], int, list[int]]:
    """The header, if there is one, the first row of readings, and the columns that hold numbers or times."""
    filled = [row for row, cells in enumerate(rows) if any(cells)]
    kinds = {row: [_kind(cell) for cell in rows[row]] for row in filled}
    body = filled[len(filled) // 2 :]
    tally, width = (
        Counter(pair for row in body for pair in enumerate(kinds[row])),
        max((len(rows[r]) for r in body), default=0),
    )
    valued = [
        place for place in range(width) if tally[place, "value"] > tally[place, "text"]
    ]
    seen = {
        row: [kinds[row][place] for place in valued if place < len(kinds[row])]
        for row in filled
    }
    readings = [
        row for row in filled if "value" in seen[row] and "text" not in seen[row]
    ]
    if not readings:
        raise NoTable(
            "It holds no rows of numbers: check the file, or give separator= (--separator)."
        )
    start = next(
        (row for row, then in pairwise(filled) if row in readings and then in readings),
        readings[0],
    )

    def merit(row: int) -> tuple[float, ...]:
        """Most names, then the block nearest the readings. Units follow a header; name-value pairs precede it."""
        cells = {
            cell: kind
            for cell, kind in zip(rows[row][:width], kinds[row], strict=False)
            if kind != "missing"
        }
        names = sum(
            0.5 if kind == "value" or _UNIT.fullmatch(cell) else 1
            for cell, kind in cells.items()
        )
        return (
            names,
            len(rows[row]) <= width,
            row - filled.index(row),
            row if width <= 2 else -row,
        )

    least = 1 + (
        sum(map(bool, rows[start])) > 2
    )  # a lone cell above a wide table is its title
    above = [
        row
        for row in filled
        if row < start and "text" in kinds[row] and sum(map(bool, rows[row])) >= least
    ]
    top = max((row for row in above if row not in readings), key=merit, default=-1)
    top = (
        start
        if top < 0
        and _numbers_columns(rows[start], len(valued))
        and start != filled[-1]
        else top
    )
    start = next(
        row
        for row in filled
        if row > top
        and ("value" in seen[row] or kinds[row] == ["missing"] or row == filled[-1])
    )
    return rows[top] if top >= 0 else [], start, valued


def _names(header: list[str], width: int, repairs: list[Finding]) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header + [""] * (width - len(header)), 1):
        wanted = (
            " ".join(cell.translate(_UNIT_SIGNS).splitlines())
            or f"{'unnamed' if header else 'column'}_{place}"
        )
        name = wanted
        while name in names:
            name += f"_{place}"
        if name != wanted:
            repairs.append((name, f"repeated column name {wanted!r}", 1, "renamed"))
        names[name] = None
    return list(names)


def _read_csv(data: bytes, **options: Any) -> pd.DataFrame:
    """In chunks, which is quicker, unless a column has numbers in one chunk and text in another."""
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            return pd.read_csv(io.BytesIO(data), **options)
    except pd.errors.DtypeWarning:
        return pd.read_csv(io.BytesIO(data), low_memory=False, **options)


def read_cells(
    text: str, separator: str | None, decimal: str | None, repairs: list[Finding]
) -> Cells:
    """The table with only its plain numbers parsed; its separator; and its decimal mark, if that is known yet."""
    lines = list(islice(io.StringIO(text[:1_000_000], newline=""), HEAD))
    separator, rows, begins = _split(lines, separator)
    header, start, valued = _find_header(rows)
    if skipped := sum(map(any, rows[:start])) - bool(header):
        repairs.append(
            ("", "title or unit lines above the readings", skipped, "skipped")
        )
    rows, first_line = rows[start:], begins[start]
    if (
        len(header) == len(rows[0]) - 1 > 0 and rows[0][-1]
    ):  # a stamp cut at its space, or R's row names
        unnamed = (separator == " " and CLOCK.fullmatch(rows[0][1])) or [
            row[:1] for row in rows[:2]
        ] == [["1"], ["2"]]
        header = [""] * bool(unnamed) + header
    names = _names(header, max(map(len, rows[:20])), repairs)
    mark = decimal or decimal_mark(cell for row in rows[:50] for cell in row)
    mark = None if mark == "both" else mark
    try:
        frame = _read_csv(
            text[len("".join(lines[:first_line])) :].encode().rstrip(b"\r\n "),
            sep=r"\s+" if separator == " " else separator,
            names=names,
            index_col=False,
            decimal="," if mark == "," != separator else ".",
            dtype=str
            if (separator == ";" and not mark) or decimal == separator
            else None,
            na_values=MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=len(names) > 1 or sum(map(any, rows)) < 0.6 * len(rows),
        )
    except pd.errors.ParserError as error:
        detail = re.sub(
            r"(?<=line )\d+",
            lambda line: str(int(line[0]) + first_line),
            str(error).split("error: ")[-1],
        )
        raise InputError(
            f"{detail.strip()}: every row must fit the header, so correct that line."
        ) from error
    if (
        0 < len(header) < len(names)
        and (long := frame.iloc[:, len(header) :].notna().any(axis=1)).any()
    ):
        raise InputError(
            f"Row {long.argmax() + 1} has more fields than the {len(header)} names in the header: "
            "name every column, put quotes round cells that hold the separator, or give separator= (--separator)."
        )
    frame = _trim(frame, text, valued, repairs)
    if separator == " " and frame.iloc[:, -1].hasnans:
        fields = [
            len(line.split()) for line in text.splitlines()[first_line:] if line.strip()
        ]
        if short := [
            row
            for row, count in enumerate(fields)
            if count < len(names) and row in frame.index
        ]:
            raise InputError(
                f"Row {short[0] + 1} has {fields[short[0]]} of {len(names)} fields: between spaces an empty one "
                "cannot be placed, so write NA there or give separator= (--separator)."
            )
    return frame, separator, mark


def _trim(
    frame: pd.DataFrame, text: str, valued: list[int], repairs: list[Finding]
) -> pd.DataFrame:
    """Drop what is not a reading: empty rows, comments, repeated headers, footers and empty columns with no name."""
    last = frame.columns[valued[-1]]
    suspects = frame[frame[last].isna() | (frame[last] == last)]
    empty = suspects.index[suspects.isna().all(axis=1)]
    bare = (
        len(empty)
        and frame.shape[1] > 1
        and re.search(r'[\r\n][ "]*[,;|\t][,;|\t "]*(?![^\r\n])', text)
    )
    dropped = {
        "empty rows": set(
            empty if bare else []
        ),  # NA,NA or a blank in a single column is a step with no reading
        "repeated header rows": set(suspects.index[suspects[last].notna()]),
        "comment lines": set(
            suspects.index[suspects.iloc[:, 0].astype(str).str.startswith("# ")]
        ),
        "footer lines": set(),
    }
    for row, values in zip(
        frame.index[:-30:-1], frame.iloc[:-30:-1].to_numpy(object), strict=True
    ):
        cells = {
            place: str(cell).strip()
            for place, cell in enumerate(values)
            if not pd.isna(cell)
        }
        if cells:
            place, label = next(iter(cells.items()))
            total = (
                _TOTAL.fullmatch(label)
                and (frame.iloc[:, place] == values[place]).sum() == 1
            )
            remark = len(cells) < len(values) and {*map(_kind, cells.values())} == {
                "text"
            }
            if not (
                total or (place in valued and (remark or _STATISTIC.fullmatch(label)))
            ):
                break
            dropped["footer lines"].add(row)
    repairs += [
        ("", what, len(rows), "skipped") for what, rows in dropped.items() if rows
    ]
    if rows := set().union(*dropped.values()):
        frame = frame.drop(index=list(rows))
    spare = [
        name
        for name in frame.columns
        if re.fullmatch(r"(unnamed|column)_\d+", name) and not frame[name].count()
    ]
    if spare:
        repairs.append(("", "empty columns with no name", len(spare), "skipped"))
    return frame.drop(columns=spare)
