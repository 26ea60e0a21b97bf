"""Tell a quote that opens a cell of several lines from a ditto or a stray mark."""

import io
import re
from statistics import mode

from ssa_lib.tables.rows import cell_kind

DITTO = '"'
WIDTH_LINES = 200  # from the top, which show how many cells a row has
_OPEN = re.compile(r'\s*"(?:[^"]|"")*')
_NEITHER_QUOTE_NOR_NEWLINE = bytes(set(range(256)) - set(b'"\r\n'))


def escape_stray_quotes(text: str, separator: str) -> str:
    """The text, in which no quote takes the rows below it for part of a cell."""
    if not _has_lone_quote(text, separator):
        return text
    lines = list(io.StringIO(text, newline=""))
    filled = [line for line in lines[:WIDTH_LINES] if line.strip()] or [""]
    width = mode(len(_cells(line, separator)) for line in filled[::-1])
    closing = -1
    for number, line in enumerate(lines):
        if DITTO not in line or number <= closing:
            continue
        cells = line.rstrip("\r\n").split(separator)
        if len(cells) != width or cells.count(DITTO) < 2:
            cells = _cells(line, separator)
            if not any(map(_OPEN.fullmatch, cells)):
                continue
            closing = _closing_line(lines, number, separator, width)
        if closing < number:
            lines[number] = separator.join(map(_escaped, cells)) + "\n"
    return "".join(lines)


def _has_lone_quote(text: str, separator: str) -> bool:
    """A quick look for a line with an odd number of quotes, or with ditto marks."""
    if DITTO not in text:
        return False
    marks = text.encode().translate(None, _NEITHER_QUOTE_NOR_NEWLINE)
    if b'"' in marks.replace(b'""', b""):
        return True
    return any(separator + DITTO + end in text for end in (separator, "\r", "\n"))


def _cells(line: str, separator: str) -> list[str]:
    """The cells of one line with their quotes. An open quote holds no separator."""
    gap = re.escape(separator)
    cell = rf'{gap}( *"(?:[^"]|"")*" *(?={gap}|$)|[^{gap}]*)'
    cells = re.findall(cell, separator + line.rstrip("\r\n"))
    return list(filter(None, cells)) if separator == " " else cells


def _closing_line(lines: list[str], opening: int, separator: str, width: int) -> int:
    """Where a cell of several lines ends; or -1 if those lines are rows themselves."""
    rows = 0
    for number in range(opening, len(lines)):
        cells = _cells(lines[number], separator)
        kinds = [cell_kind(cell.strip(' "')) for cell in cells]
        rows += len(cells) == width and "value" in kinds
        if rows > 1:
            break
        unpaired = lines[number].count(DITTO) % 2
        if number > opening and unpaired:
            return number
    return -1


def _escaped(cell: str) -> str:
    if _OPEN.fullmatch(cell):
        return '"' + cell.strip().replace('"', '""') + '"'
    return cell
