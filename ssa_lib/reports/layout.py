"""Fitting a plot to a report, which is also read on a phone."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, ScalarFormatter

from ssa_lib.plots.style import literal

_SIZE = (6.0, 2.5)  # inches; the labels of a wider figure are too small on a phone
_BAR_HEIGHT = 0.22
_AXIS_HEIGHT = 0.7  # the ticks and the label under the bars
_FEWEST_BARS = 3  # fewer get the room of so many
# What fits in a line, in characters:
_X_LABEL = 64
_Y_LABEL = 24
_NAME_ON_AN_AXIS = 32
_LEGEND = 80
_LEGEND_KEY = 6  # the sample before each of a legend's labels


def _plain(label: Text) -> str:
    return label.get_text().replace(r"\$", "$")


def _shortened(name: str) -> str:
    """A name without its middle, as long names tend to differ at either end."""
    if len(name) <= _NAME_ON_AN_AXIS:
        return name
    half = _NAME_ON_AN_AXIS // 2
    return f"{name[:half]}…{name[1 - half :]}"


def _legend_above(ax: Axes, picture: Figure) -> None:
    """In so low a figure, a legend among the data would hide some."""
    legend = ax.get_legend()
    if legend is None:
        return
    labels = [label.get_text() for label in legend.get_texts()]
    widths = [len(label) + _LEGEND_KEY for label in labels]
    n_columns = len(labels) if sum(widths) <= _LEGEND else _LEGEND // max(widths)
    picture.legend(
        [handle for handle in legend.legend_handles if handle is not None],
        labels,
        loc="outside upper center",
        ncols=max(1, n_columns),
        frameon=False,
        columnspacing=1,
        handletextpad=0.5,
    )
    legend.remove()


def _fit_bars(ax: Axes, picture: Figure) -> int:
    """Give each named bar room, and return the length of the longest name."""
    names = [_shortened(_plain(label)) for label in ax.get_yticklabels()]
    ax.set_yticks(ax.get_yticks(), [literal(name) for name in names])
    picture.set_figheight(_AXIS_HEIGHT + _BAR_HEIGHT * max(len(names), _FEWEST_BARS))
    return max(map(len, names), default=0)


def fit_to_report(ax: Axes) -> None:
    """Set the size, and keep the legend, the ticks and any long name within it."""
    picture = ax.figure
    assert isinstance(picture, Figure)
    picture.set_size_inches(_SIZE)
    _legend_above(ax, picture)

    if isinstance(ax.xaxis.get_major_locator(), AutoDateLocator):
        ax.tick_params("x", labelsize="small")  # there may be a dozen times
    numbers = ax.yaxis.get_major_formatter()
    if isinstance(numbers, ScalarFormatter):
        numbers.set_useOffset(False)  # 50.0002, and not 0.0002 under "+5e1"

    x_label = _X_LABEL
    if isinstance(ax.yaxis.get_major_locator(), FixedLocator):
        x_label -= _fit_bars(ax, picture)
    ax.set_xlabel(literal(textwrap.fill(_plain(ax.xaxis.label), x_label)))
    ax.set_ylabel(literal(textwrap.fill(_plain(ax.yaxis.label), _Y_LABEL)))
