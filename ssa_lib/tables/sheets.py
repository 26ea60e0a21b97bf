"""A sheet's cells as delimited text, so that one reader serves both kinds of file."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import timedelta

import numpy as np

from ssa_lib.tables.labels import names_labels
from ssa_lib.tables.numbers import ambiguous_numbers, decimal_mark, in_doubt
from ssa_lib.tables.rows import cell_kind

Sheet = tuple[str, int, np.ndarray]  # as `read_sheets` gives it

SHEET_SEPARATOR = ";"
COVER_ROWS = 20  # at most


def _is_cover(cells: np.ndarray) -> bool:
    """Whether these are a few details, each a name and its value."""
    if not cells.size or len(cells) > COVER_ROWS or cells.shape[1] > 2:
        return False
    if all(cell_kind(str(cell)) == "text" for cell in cells[0]):
        return False  # a header
    names = [str(cell) for cell in cells[:, 0] if cell != ""]
    are_words = all(cell_kind(name) == "text" for name in names)
    return are_words and len(set(names)) == len(names)


def covers_last(sheets: Iterable[Sheet]) -> Iterator[Sheet]:
    covers = []
    for name, others, cells in sheets:
        if _is_cover(cells):
            covers.append((name, others, cells))
        else:
            yield name, others, cells
    yield from covers


def _texts(cells: np.ndarray) -> list[str]:
    """The cells of text that hold a point or a comma."""
    texts = (cell for cell in cells if isinstance(cell, str))
    return [text.strip() for text in texts if "." in text or "," in text]


def mark_of_text(cells: np.ndarray, usual: str | None) -> str | None:
    """The decimal mark of numbers stored as text. Other numbers do not show it."""
    columns = [
        column for column in cells.T if not any(map(names_labels, column[:COVER_ROWS]))
    ]
    proven = {decimal_mark(dict.fromkeys(_texts(each))) for each in columns} - {None}
    if proven:
        return "," if proven == {","} else None
    if usual:
        return usual
    for column in columns:
        ambiguous = ambiguous_numbers(_texts(column))
        if len(ambiguous) > len(column) / 2:
            raise in_doubt(ambiguous[0], "a cell of text")
    return None


def _cell(cell: object, mark: str) -> object:
    """A cell in a form that reads back from text as the same value."""
    if isinstance(cell, timedelta):  # how Excel holds 24:00
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        hours, minutes = divmod(minutes, 60)
        return f"{hours}:{minutes:02}:{seconds:02}"
    if isinstance(cell, float):
        # 1.234 might be thousands, but 1.2340 cannot
        text = f"{cell:.4f}" if cell == round(cell, 3) else str(cell)
        return text.replace(".", mark)
    if isinstance(cell, str):
        return " ".join(cell.splitlines())  # a row of the sheet is one line
    return cell


def as_csv(cells: np.ndarray, mark: str) -> str:
    """The cells, with this decimal mark in their numbers."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=SHEET_SEPARATOR)
    writer.writerows([_cell(cell, mark) for cell in row] for row in cells)
    return text.getvalue()
