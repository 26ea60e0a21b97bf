"""What a template shows. Each function works in Jupyter and in a report's page.

Every argument is text, never HTML or Markdown, so a column's name can go anywhere.
"""

import base64
import io
from collections.abc import Mapping
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ssa_lib.plots.style import use_style
from ssa_lib.reports import cells, formats, layout, tables

__all__ = ["facts", "figure", "key_figures", "table", "text", "title", "use_style"]

_DOTS_AN_INCH = 200  # sharp in print
_PIXELS_AN_INCH = 110  # on a wide screen
_MOST_ROWS = 30
_ROWS_KEPT_TOGETHER = 15  # in print; a longer table may run over two pages
_NO_MATHS = "tex2jax_ignore mathjax_ignore"  # or Jupyter would typeset $...$


def _publish(markup: str, plain: str) -> None:
    cells.publish(f'<div class="{_NO_MATHS}">{markup}</div>', plain)


def title(heading: str, subtitle: str) -> None:
    """The report's title, and a line under it."""
    markup = f'<h1>{escape(heading)}</h1><p class="subtitle">{escape(subtitle)}</p>'
    _publish(markup, f"{heading}\n{subtitle}")


def text(words: str) -> None:
    """A paragraph."""
    _publish(f"<p>{escape(words)}</p>", words)


def facts(by_name: Mapping[str, Any]) -> None:
    """Small print, such as `{"File": "load.csv"}`."""
    items = [
        f"<span><b>{escape(name)}:</b> {escape(str(fact))}</span>"
        for name, fact in by_name.items()
    ]
    plain = [f"{name}: {fact}" for name, fact in by_name.items()]
    _publish(f'<p class="facts">{" ".join(items)}</p>', "\n".join(plain))


def key_figures(by_meaning: Mapping[str, Any]) -> None:
    """A few large numbers in a row, each above the words that say what it is."""
    items = []
    plain = []
    for meaning, value in by_meaning.items():
        shown = value if isinstance(value, str) else formats.number(value)
        items.append(f"<li><b>{escape(shown)}</b> {escape(meaning)}</li>")
        plain.append(f"{shown} {meaning}")
    _publish(f'<ul class="key-figures">{"".join(items)}</ul>', "\n".join(plain))


def figure(drawn: Axes | Figure, title: str, caption: str, alt: str) -> None:
    """Show a figure, under any Matplotlib backend, and close it.

    Args:
        drawn: Axes, which are laid out for a report, or a figure to show as it is.
        title: Stands above it.
        caption: Stands below it, and says how to read it.
        alt: Says what it shows, to a reader who cannot see it.
    """
    picture = drawn.figure
    assert isinstance(picture, Figure)
    if isinstance(drawn, Axes):
        layout.fit_to_report(drawn)
    png = io.BytesIO()
    picture.savefig(png, format="png", dpi=_DOTS_AN_INCH)
    plt.close(picture)

    source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    width = round(picture.get_figwidth() * _PIXELS_AN_INCH)
    markup = (
        f'<figure class="picture"><p class="title"><b>{escape(title)}</b></p>'
        f'<img alt="{escape(alt)}" width="{width}" src="{source}">'
        f'<figcaption class="note">{escape(caption)}</figcaption></figure>'
    )
    _publish(markup, f"{title}\n{alt}\n{caption}")


def table(
    frame: pd.DataFrame,
    caption: str,
    most: int = _MOST_ROWS,
    times: pd.Index | None = None,
    digits: int | list[int] = formats.DIGITS,
    whole: str = "",
) -> None:
    """Show a table.

    Args:
        frame: The table.
        caption: Stands above it.
        most: The rows to show. A longer table says that it was shortened.
        times: The data's own times. Those in the table are written as exactly.
        digits: Significant figures, for all rows or for each.
        whole: Where a reader finds all the rows, such as a file's name.
    """
    shown = frame.head(most)
    note = ""
    if len(frame) > most:
        note = f"These are the first {most:,} of {len(frame):,} rows."
        note += f" All of them are in {whole}." if whole else ""
    length = "short" if len(shown) <= _ROWS_KEPT_TOGETHER else "tall"
    parts = [
        f'<figure class="table {length}">',
        f'<figcaption class="title"><b>{escape(caption)}</b></figcaption>',
        f'<p class="note">{escape(note)}</p>' if note else "",
        tables.as_html(shown, formats.time_format(times), digits),
        "</figure>",
    ]
    _publish("".join(parts), f"{caption}\n{shown.to_string()}\n{note}")
