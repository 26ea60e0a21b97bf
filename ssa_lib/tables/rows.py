"""Find the separator, and cut the first lines of a file into rows of cells."""

import csv
import re

from ssa_lib.tables.files import require_within
from ssa_lib.tables.numbers import as_number, decimal_mark, is_missing
from ssa_lib.tables.stamps import CLOCK, DATE

SEPARATORS = "\t;|,"  # in order of preference: a comma may be a decimal mark
SNIFFED_LINES = 5

# A file has one column if nearly all of its first lines are each one number.
ONE_COLUMN_LINES = 20
ONE_COLUMN_SHARE = 0.9

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*')  # a first line that Excel reads
_HEADER_COMMENT = re.compile(r"^# (?!of )")  # as NumPy writes; "# of items" is a name
_QUOTED = re.compile(r"\"[^\"]*\"|['\"]")


def cell_kind(cell: str) -> str:
    """What a cell holds: "missing", "value" (a number or a time) or "text"."""
    if is_missing(cell):
        return "missing"
    if as_number(cell) or DATE.fullmatch(cell) or CLOCK.fullmatch(cell):
        return "value"
    return "text"


def _is_one_column(lines: list[str]) -> bool:
    """Whether these are numbers under a lone name, where 1,5 is one number."""
    filled = [line.strip() for line in lines if line.strip()]
    if not filled:
        return False
    name, *cells = filled
    if cell_kind(name) != "text" or "," in name or "\t" in name:
        return False
    sample = cells[:ONE_COLUMN_LINES]
    numbers = [cell for cell in sample if is_missing(cell) or as_number(cell)]
    if len(numbers) < ONE_COLUMN_SHARE * len(sample):
        return False
    return decimal_mark(cells) != "both"


def _find_separator(lines: list[str]) -> str:
    """The separator of the readings. A space stands for any blanks."""
    if _is_one_column(lines):
        return "\t"  # which no line holds, so none is cut
    filled = [line for line in lines if line.strip() and not line.startswith("#")]
    # The third quarter of the lines lies below any title and above any footer.
    lower_half = filled[len(filled) // 2 :]
    readings = lower_half[: len(lower_half) // 2 + 1]
    unquoted = [_QUOTED.sub("", line.rstrip("\r\n")) for line in readings]
    # The longest lines have no empty cells cut off.
    sample = sorted(unquoted, key=len)[-SNIFFED_LINES:]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff("\n".join(sample), SEPARATORS).delimiter
    except csv.Error:
        return _commonest_separator(filled)


def _commonest_separator(lines: list[str]) -> str:
    """For uneven lines: the separator of the first line and most others, or a space."""
    for separator in SEPARATORS:
        holding = [separator in line for line in lines]
        if sum(holding) > len(lines) / 2 and holding[0]:
            return separator
    return " "


def choose_separator(lines: list[str], usual: str, names: list[str]) -> str:
    """The declared separator, the `usual` one if it parts `names`, or the likeliest."""
    declared = _DECLARED_SEPARATOR.fullmatch(lines[0]) if lines else None
    if declared:
        return declared[1]
    if usual and len(names) > 1:
        rows, _ = split_rows(lines, usual)
        if row_with_names(rows, names) is not None:
            return usual
    return _find_separator([_HEADER_COMMENT.sub("", line) for line in lines])


def row_with_names(rows: list[list[str]], names: list[str]) -> int | None:
    """The first row that holds most of these names."""
    for row, cells in enumerate(rows):
        if len(set(names) & set(cells)) > len(names) / 2:
            return row
    return None


def split_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The cells of each row, and the line at which each row begins."""
    if lines and _DECLARED_SEPARATOR.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    lines = [_HEADER_COMMENT.sub("", line) for line in lines]
    if separator == " ":
        lines = [line.expandtabs(1).strip() for line in lines]
    parser = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    first_lines = [0]
    for row in parser:
        require_within("columns", len(row))
        rows.append([cell.strip() for cell in row])
        first_lines.append(parser.line_num)
    return rows, first_lines
