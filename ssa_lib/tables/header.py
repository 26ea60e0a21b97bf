"""Tell the header from titles, units and readings, and name every column."""

import re
from collections import Counter
from itertools import pairwise

from ssa_lib.errors import InputError
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.rows import cell_kind
from ssa_lib.tables.stamps import CLOCK

Kinds = dict[int, list[str]]  # for each row that is not empty, its cells' kinds

MIN_WAVELENGTHS = 10  # fewer evenly spaced numbers may well be readings
DOUBTFUL_NAME = 0.5  # what a number or a unit counts for, where a word counts 1
_UNIT = re.compile(r"[(\[].*[)\]]|[kmg]?(wh?|var|pa)|°.|%|m/s|hpa|bar|utc|units?", re.I)


class NoTable(InputError):
    """There are no readings here, though another sheet may have some."""


def find_header(
    rows: list[list[str]], header_row: int | None
) -> tuple[list[str], int, list[int]]:
    """The header, the first row of readings, and the columns of numbers or times.

    The header is sought unless its row is known, and is empty if the table has none.
    """
    top = 0 if header_row is None else header_row + 1
    filled = [row for row in range(top, len(rows)) if any(rows[row])]
    kinds = {row: [cell_kind(cell) for cell in rows[row]] for row in filled}
    body = [kinds[row] for row in filled[len(filled) // 2 :]]  # below any title
    width = max(map(len, body), default=0)
    value_columns = _value_columns(body, width)

    with_values = []
    readings = []
    for row in filled:
        found = {kinds[row][place] for place in value_columns if place < len(rows[row])}
        if "value" in found:
            with_values.append(row)
            if "text" not in found:
                readings.append(row)
    if not readings:
        raise NoTable(
            "It holds no rows of numbers: "
            "check the file, or give separator= (--separator)."
        )

    if header_row is None:
        header_row = _likeliest_header(rows, kinds, readings, width, value_columns)
    header = rows[header_row] if header_row >= 0 else []

    # Lines of units may follow the header. A lone NA is already a step.
    for row in filled:
        if row > header_row and (row in with_values or kinds[row] == ["missing"]):
            return header, row, value_columns
    return header, filled[-1], value_columns


def _likeliest_header(
    rows: list[list[str]],
    kinds: Kinds,
    readings: list[int],
    width: int,
    value_columns: list[int],
) -> int:
    """The header's row, or -1 if there is none."""
    filled = list(kinds)
    start = _first_of_two_readings(filled, readings)
    candidates = [row for row in _text_above(start, rows, kinds) if row not in readings]
    columns = _count_filled(rows[readings[-1]])
    full = [row for row in filled if _names_all(kinds[row], columns)]
    below_metadata = [row for row in full if _ends_metadata(row, start, rows, kinds)]
    if below_metadata:
        return below_metadata[0]
    if candidates:
        return max(candidates, key=lambda row: _merit(row, rows, kinds, width))
    if start != filled[-1] and _is_numeric_header(rows[start], len(value_columns)):
        return start
    return -1


def _names_all(row_kinds: list[str], columns: int) -> bool:
    """Whether a row has a word for each column, or for all but the time."""
    return "value" not in row_kinds and row_kinds.count("text") >= max(2, columns - 1)


def _ends_metadata(row: int, start: int, rows: list[list[str]], kinds: Kinds) -> bool:
    """Whether the rows above this one are details of the export, with their values."""
    above = [other for other in kinds if other < row]
    if len(above) < 2 or len(above) > len(kinds) / 2:
        return False
    if row > start:
        # A name and its value on each line
        keys = {rows[other][0] for other in above if kinds[other][0] == "text"}
        pairs = all("value" in kinds[other] for other in above)
        return pairs and len(keys) == len(above)
    # A line of names and a line of their values
    names, values = above[-2:]
    repeated = set(rows[names]) == set(rows[row])
    return "value" in kinds[values] and "value" not in kinds[names] and not repeated


def _value_columns(body: list[list[str]], width: int) -> list[int]:
    """The columns in which more cells are values than text."""
    counts: Counter[tuple[int, str]] = Counter()
    for row_kinds in body:
        counts.update(enumerate(row_kinds))
    places = range(width)
    return [place for place in places if counts[place, "value"] > counts[place, "text"]]


def _first_of_two_readings(filled: list[int], readings: list[int]) -> int:
    """The first row of readings that another follows. A lone one may be metadata."""
    for row, following in pairwise(filled):
        if row in readings and following in readings:
            return row
    return readings[0]


def _count_filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _text_above(start: int, rows: list[list[str]], kinds: Kinds) -> list[int]:
    """The rows above `start` that hold text. A lone cell is a wide table's title."""
    wide = _count_filled(rows[start]) > 2
    fewest_cells = 2 if wide else 1
    with_text = [row for row in kinds if row < start and "text" in kinds[row]]
    return [row for row in with_text if _count_filled(rows[row]) >= fewest_cells]


def _merit(
    row: int, rows: list[list[str]], kinds: Kinds, width: int
) -> tuple[float, bool, int, int]:
    """How much this row looks like the header. Each item breaks ties in the last."""
    distinct = dict(zip(rows[row][:width], kinds[row], strict=False))
    names = 0.0
    for cell, kind in distinct.items():
        if kind != "missing":
            doubtful = kind == "value" or _UNIT.fullmatch(cell)
            names += DOUBTFUL_NAME if doubtful else 1
    fits = len(rows[row]) <= width
    empty_rows_above = row - list(kinds).index(row)  # most in the readings' own block
    # Name-value pairs come before a header, and units after it.
    position = row if width <= 2 else -row
    return names, fits, empty_rows_above, position


def _is_numeric_header(cells: list[str], value_columns: int) -> bool:
    """Whether these are 0, 1, 2 as pandas heads an array, or even wavelengths."""
    labels = [int(cell) for cell in cells if cell.isdecimal()]
    steps = {after - before for before, after in pairwise(labels)}
    if len(steps) != 1 or min(steps) <= 0:
        return False
    # pandas leaves the cell above its index empty.
    expected = value_columns if cells[0] else value_columns - 1
    if len(labels) != expected:
        return False
    return labels[:3] == [0, 1, 2] or len(labels) >= MIN_WAVELENGTHS


def lacks_first_name(header: list[str], rows: list[list[str]], separator: str) -> bool:
    """Whether the header is one name short, and at its start.

    So it is above a time that was cut at its space, and above R's row names.
    """
    first = rows[0]
    if not header or len(first) != len(header) + 1 or not first[-1]:
        return False
    if separator == " " and CLOCK.fullmatch(first[1]):
        return True
    return [row[:1] for row in rows[:2]] == [["1"], ["2"]]


def column_names(header: list[str], width: int, repairs: list[Finding]) -> list[str]:
    """A distinct name for each cell of the header, and for at least `width` columns."""
    prefix = "unnamed" if header else "column"
    cells = header + [""] * (width - len(header))
    names = []
    taken = set()
    for place, cell in enumerate(cells, start=1):
        one_line = " ".join(cell.splitlines())
        wanted = one_line or f"{prefix}_{place}"
        name = wanted
        while name in taken:
            name += f"_{place}"
        if name != wanted:
            repairs.append((name, f"repeated column name {wanted!r}", 1, "renamed"))
        names.append(name)
        taken.add(name)
    return names
