"""One colour-blind-safe look for every figure, and labels that keep users' text."""

import functools
import warnings
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib import font_manager
from matplotlib.axes import Axes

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
_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "Microsoft YaHei",
    "SimHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
)
_FIRST_CHINESE = "\u2e80"  # Unicode's CJK blocks, from the radicals to the ideographs
_LAST_CHINESE = "\u9fff"


@functools.cache
def _chinese_font() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [font for font in _CHINESE_FONTS if font in installed][:1]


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
        "font.family": ["DejaVu Sans", *_chinese_font()],
        "pdf.fonttype": 42,  # TrueType, so that text in a PDF stays text
    }
    mpl.rcParams.update(style)


def new_axes(ax: Axes | None) -> Axes:
    """`ax`, or for None new axes in the course's style."""
    if ax is None:
        use_style()
        _, ax = plt.subplots()
    return ax


@functools.cache
def _ask_for_font() -> None:
    warnings.filterwarnings("ignore", "Glyph .* missing from font")
    warnings.warn(
        "No Chinese font is installed, so figures show boxes: "
        "install Noto Sans CJK (on Debian or Ubuntu, fonts-noto-cjk) "
        f"and delete {mpl.get_cachedir()}.",
        stacklevel=3,
    )


def literal(name: object) -> str:
    """A column name as a label.

    Dollar signs stay text, and a leading underscore keeps its place in a legend.
    """
    text = str(name)
    chinese = any(_FIRST_CHINESE <= character <= _LAST_CHINESE for character in text)
    if chinese and not _chinese_font():
        _ask_for_font()
    if text.startswith("_"):
        text = " " + text
    return text.replace("$", r"\$")
