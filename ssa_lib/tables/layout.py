"""Find the table in delimited text: below any title, above any footer, under the right names."""

import csv
import io
import re
from itertools import islice

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.files import HEAD, require_within, sniff
from ssa_lib.tables.numbers import MISSING, NUMBER, decimal_mark, is_missing
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stamps import CLOCK, DATE

_UNIT = re.compile(r"[(\[].*[)\]]|[kmg]?(wh?|var|pa)|°.|%|m/s|hpa|mm|bar|utc", re.I)
_SUMMARY = re.compile(
    r"((grand )?totals?|sum(me)?|average|mean|avg|m(in|ax)(imum)?|gesamt|[合总]计|平均值?|最[大小]值)\W*", re.I
)
_UNIT_SIGNS = str.maketrans({"癈": "°C", "癋": "°F", "礸": "µg", "礢": "µS"})


class NoTable(InputError):
    """There are no readings here, though another sheet may have some."""


def _kind(cell: str) -> str:
    if is_missing(cell):
        return "missing"
    return "value" if any(form.fullmatch(cell) for form in (NUMBER, DATE, CLOCK)) else "text"


def _find_header(rows: list[list[str]]) -> tuple[int | None, int, list[int]]:
    """The header row, if there is one, the first row of readings, and the columns that hold numbers or times."""
    filled = [row for row, cells in enumerate(rows) if any(cells) and not cells[0].startswith("# ")]
    kinds = {row: [_kind(cell) for cell in rows[row][:60]] for row in filled}
    body = pd.DataFrame([kinds[row] for row in filled[len(filled) // 2 :]])
    valued = body.columns[(body == "value").sum() > (body == "text").sum()].tolist()
    seen = {row: [kinds[row][place] for place in valued if place < len(kinds[row])] for row in filled}
    readings = [row for row in filled if "value" in seen[row] and "text" not in seen[row]]
    readings = [row for row in readings if len(seen[row]) > 1 or len(valued) == 1 or row == filled[-1]]
    if not readings:
        raise NoTable(
            "It holds no rows of numbers: check the file, or give separator= (--separator) or sheet= (--sheet)."
        )
    runs = (row for row, then in zip(filled, filled[1:], strict=False) if row in readings and then in readings)
    start = next(runs, readings[0])
    labels = [cell for cell in rows[start] if cell]
    if len(labels) + rows[start].count("") > 2 and labels == [str(place) for place in range(len(labels))]:
        return start, start + 1, valued  # as pandas heads an array

    def merit(row: int) -> tuple[float, int, int]:
        """Most names, then the block nearest the readings. Units follow a header; name-value pairs precede it."""
        cells = dict(zip(rows[row], kinds[row], strict=False))
        names = [0.5 if kind == "value" or _UNIT.fullmatch(cell) else 1 for cell, kind in cells.items() if cell]
        return min(sum(names), body.shape[1]), row - filled.index(row), row if len(names) <= 2 else -row

    above = [row for row in filled if row < start and row not in readings and (seen[row] or len(valued) == 1)]
    header = max(above, key=merit, default=None)
    if header is not None and sum(map(bool, rows[header])) == 1 and sum(map(bool, rows[start])) > 2:
        header = None  # only a title
    if header is None:
        return None, next(row for row in filled if row == start or seen[row].count("value") > 1), valued
    return header, next(row for row in filled if row > header and "value" in seen[row]), valued


def _names(header: list[str], width: int, repairs: list[Finding]) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header + [""] * (width - len(header)), 1):
        name = wanted = (
            " ".join(cell.translate(_UNIT_SIGNS).splitlines()) or f"{'unnamed' if header else 'column'}_{place}"
        )
        while name in names:
            name += f"_{place}"
        if name != wanted:
            repairs.append((name, f"repeated column name {wanted!r}", 1, "renamed"))
        names[name] = None
    return list(names)


def read_cells(text: str, separator: str | None, decimal: str | None, repairs: list[Finding]) -> pd.DataFrame:
    """The table, with plain numbers parsed and all else as text. `attrs` holds the separator and any decimal mark."""
    require_within("rows", text.count("\n"))
    source = io.BytesIO(text.encode())
    lines = list(islice(io.StringIO(text[:2_000_000], newline=""), HEAD))
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        separator, lines[0] = separator or declared[1], " " * len(lines[0])
    separator = separator or sniff(lines)
    cells = [line.strip() for line in lines if line.strip()]
    if separator in " ," and cells and _kind(cells[0]) == "text" and "," not in cells[0]:
        lone = (
            NUMBER.fullmatch(cell) and cell.count(" ") < (separator == ",") + 1 or is_missing(cell)
            for cell in cells[1:]
        )
        separator = ";" if all(lone) and not decimal_mark(cells[1:]) == "both" else separator
    parser = csv.reader(
        (line.expandtabs(1).strip() if separator == " " else line for line in lines),
        delimiter=separator,
        skipinitialspace=True,
    )
    rows, ends = [], [0]
    for row in parser:
        require_within("columns", len(row))
        rows.append([cell.strip() for cell in row])
        ends.append(parser.line_num)
    top, start, valued = _find_header(rows)
    header, width = [] if top is None else rows[top], max(map(len, rows[start : start + 20]))
    if len(header) == len(rows[start]) - 1 > 0 and rows[start][-1]:
        split_time = separator == " " and CLOCK.fullmatch(rows[start][1])
        if split_time or [row[:1] for row in rows[start : start + 2]] == [["1"], ["2"]]:  # or R's row names
            header = ["", *header]
    if skipped := sum(map(any, rows[:start])) - bool(header):
        repairs.append(("", "title or unit lines above the readings", skipped, "skipped"))
    names = _names(header, width, repairs)
    mark = decimal or decimal_mark(cell for row in rows[start:] for cell in row[:60])
    mark = None if mark == "both" else mark
    source.seek(len("".join(lines[: ends[start]]).encode()))
    try:
        frame = pd.read_csv(
            source,
            sep=r"\s+" if separator == " " else separator,
            names=names,
            index_col=False,
            decimal=mark or ".",
            dtype=str if separator == ";" and not mark else None,
            na_values=MISSING,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=len(names) > 1 or sum(map(any, rows[start:])) < 0.7 * len(rows[start:]),
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        detail = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + ends[start]), str(error).split("error: ")[-1])
        raise InputError(f"{detail.strip()}: every row must fit the header, so correct that line.") from error
    unnamed = frame.iloc[:, len(header) :].notna().any(axis=1) if header else pd.Series([False])
    if unnamed.any():
        raise InputError(
            f"Row {unnamed.argmax() + 1} has more fields than the {len(header)} names in the header: "
            "name every column, put quotes round cells that hold the separator, or give separator= (--separator)."
        )
    frame = _trim(frame, names, valued, repairs)
    if separator == " " and frame.iloc[:, -1].hasnans:
        _require_full_rows(text, ends[start], len(frame), len(names))
    frame.attrs = {"separator": separator, "decimal": mark}
    return frame


def _require_full_rows(text: str, skip: int, count: int, width: int) -> None:
    lines = ((number, line) for number, line in enumerate(text.splitlines(), 1) if number > skip and line.strip())
    for number, line in islice(lines, count):
        if len(line.split()) < width:
            raise InputError(
                f"Line {number} has {len(line.split())} of {width} fields: between spaces an empty one cannot be "
                "placed, so write NA there or give separator= (--separator)."
            )


def _trim(frame: pd.DataFrame, names: list[str], valued: list[int], repairs: list[Finding]) -> pd.DataFrame:
    """Drop what is not a reading: empty rows and unnamed empty columns, comments, repeated headers and footers."""
    lead = frame.iloc[:, valued[0]]
    known = pd.DataFrame({place: frame.iloc[:, place].notna() for place in range(len(names) - 1, -1, -1)[:1]})
    suspects = frame[~known.iloc[:, 0] | (lead == names[valued[0]])]
    empty = suspects.isna().all(axis=1) & (len(names) > 1)  # in a single column, an empty row is a missing reading
    headers = suspects.iloc[:, valued[0]] == names[valued[0]]
    comments = suspects.iloc[:, 0].astype(str).str.match(r"#\s") & suspects.iloc[:, -1].isna()
    footer = []
    for row, cells in frame.tail(30)[::-1].iterrows():
        cells = cells.reset_index(drop=True).dropna().astype(str).str.strip()
        if len(cells):
            remark = len(names) > 1 and all(_kind(cell) == "text" for cell in cells) and len(cells) < len(names)
            if not (
                remark and cells.index[0] in valued or _SUMMARY.fullmatch(cells.iloc[0]) and cells.index[0] in valued
            ):
                break
        footer.append(row)
    dropped = {"empty rows": set(empty.index[empty]), "repeated header rows": set(headers.index[headers])}
    dropped["comment or footer lines"] = {*comments.index[comments], *footer} - dropped["empty rows"]
    repairs += [("", what, len(rows), "skipped") for what, rows in dropped.items() if rows]
    if any(dropped.values()):
        frame = frame.drop(index=list(set.union(*dropped.values())))
    spare = [name for name in names if re.fullmatch(r"(unnamed|column)_\d+", name) and frame[name].isna().all()]
    if spare:
        repairs.append(("", "empty columns with no name", len(spare), "skipped"))
    return frame.drop(columns=spare)
