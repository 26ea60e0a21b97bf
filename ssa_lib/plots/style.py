"""One colour-blind-safe look for every figure, and labels that keep users' text."""

from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.axes import Axes

from ssa_lib.plots import fonts

COLORS = {  # the palette of Okabe and Ito
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#D55E00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "grey": "#7F7F7F",
    "black": "#000000",
}


def use_style() -> None:
    """Give every later figure the course's look."""
    style: Any = {
        "figure.figsize": (7.5, 3.2),
        "figure.dpi": 90,
        "figure.constrained_layout.use": True,
        "axes.prop_cycle": cycler(color=list(COLORS.values())),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.grid": True,
        "axes.titlesize": "medium",
        "grid.alpha": 0.25,
        "legend.fontsize": "small",
        "date.converter": "concise",
        "font.family": fonts.FAMILIES,
        "font.sans-serif": [fonts.second_font()],
        "pdf.fonttype": 42,  # TrueType, so that text in a PDF stays text
    }
    mpl.rcParams.update(style)


def new_axes(ax: Axes | None) -> Axes:
    """`ax`, or for None new axes in the course's style."""
    if ax is None:
        use_style()
        _, ax = plt.subplots()
    return ax


def literal(name: object) -> str:
    """A column name as a label.

    Dollar signs stay text, a leading underscore keeps its place in a legend, and
    Chinese gets a font that has it.
    """
    text = str(name)
    fonts.provide_for(text)
    if text.startswith("_"):
        text = " " + text
    return text.replace("$", r"\$")
