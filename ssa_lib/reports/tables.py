"""A DataFrame as HTML that fits a page."""

from html import escape
from typing import Any

import pandas as pd

from ssa_lib.reports.formats import in_words

_PAGE_WIDTH = 84  # characters that fit across A4, in the widest usual font
_PADDING = 3  # characters' worth, between two columns
_LONGEST_WORD = 16  # characters; in a column with a longer one, words may be broken
_HEADINGS = {  # the kit's names for columns, as a report has them
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "mape": "MAPE (%)",
    "mape_left_out": "Rows left out of MAPE",
    "r2": "R²",
    "vif": "VIF",
    "min": "Lowest",
    "max": "Highest",
    "partner": "Most like",
    "origins": "Forecasts",
    "action": "What was done",
}
_CAPITALISED = (
    "actual column count finding first forecast keep last lower mean model part row "
    "rows share skill step target time upper"
)
_HEADINGS |= {name: name.capitalize() for name in _CAPITALISED.split()}


class _Column:
    """A column's heading and cells as text, and the CSS class that lays them out."""

    def __init__(self, name: Any, cells: list[str], kind: str) -> None:
        self.heading = "" if name is None else _HEADINGS.get(name, str(name))
        self.cells = cells
        self.style = {"M": "time", "i": "number", "f": "number"}.get(kind, "words")
        unbroken = " ".join(cells).split() if self.style == "words" else cells
        longest = max(map(len, [*self.heading.split(), *unbroken]), default=0)
        if self.style == "words" and longest > _LONGEST_WORD:
            self.style = "long"
            longest = _LONGEST_WORD
        self.width = longest + _PADDING  # the least that it can be printed in

    def cell(self, tag: str, text: str) -> str:
        # The alignment is set in place, since Jupyter does not have the page's CSS.
        side = "right" if self.style == "number" else "left"
        attributes = f'class="{self.style}" style="text-align: {side}"'
        return f"<{tag} {attributes}>{escape(text)}</{tag}>"


def _labels(index: pd.Index, pattern: str) -> list[_Column]:
    """A column for each level of the index, unless it only counts the rows."""
    if index.name is None and index.dtype.kind == "i":
        return []
    columns = []
    for level in map(index.get_level_values, range(index.nlevels)):
        if isinstance(level, pd.DatetimeIndex):
            columns.append(_Column(level.name, list(level.strftime(pattern)), "M"))
        else:
            columns.append(_Column(level.name, list(map(str, level)), "O"))
    return columns


def _fit(columns: list[_Column], room: int) -> list[list[_Column]]:
    """The columns in order, in groups that each need no more than `room`."""
    groups: list[list[_Column]] = [[]]
    for column in columns:
        used = sum(each.width for each in groups[-1])
        if used and used + column.width > room:
            groups.append([])
        groups[-1].append(column)
    return groups


def _block(labels: list[_Column], values: list[_Column], n_rows: int) -> str:
    headings = [column.cell("th", column.heading) for column in labels + values]
    lines = [f"<thead><tr>{''.join(headings)}</tr></thead><tbody>"]
    for row in range(n_rows):
        cells = [column.cell("th", column.cells[row]) for column in labels]
        cells += [column.cell("td", column.cells[row]) for column in values]
        lines.append(f"<tr>{''.join(cells)}</tr>")
    rows = "\n".join(lines)
    return f'<div class="scroll" tabindex="0"><table>{rows}</tbody></table></div>'


def as_html(frame: pd.DataFrame, pattern: str, digits: int | list[int]) -> str:
    """Columns that would not fit continue below, with the rows' labels again."""
    labels = _labels(frame.index, pattern)
    by_row = [digits] * len(frame) if isinstance(digits, int) else digits
    values = []
    for name, column in frame.items():
        pairs = zip(column, by_row, strict=False)
        cells = [in_words(value, pattern, figures) for value, figures in pairs]
        values.append(_Column(name, cells, column.dtype.kind))
    room = _PAGE_WIDTH - sum(column.width for column in labels)
    return "\n".join(_block(labels, group, len(frame)) for group in _fit(values, room))
