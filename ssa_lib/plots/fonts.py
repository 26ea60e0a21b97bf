"""A second font, for the characters of a label that Matplotlib's own font lacks.

Figures ask for DejaVu Sans and then for "sans-serif". Matplotlib looks that name up
only when it draws, so a label can still choose the font after its axes were made.
"""

import functools
import warnings
from contextlib import suppress

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

FAMILIES = ["DejaVu Sans", "sans-serif"]
_PREFERRED = (  # any other font with the characters will do, but these draw them best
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
_CHINESE = frozenset("中文负荷")  # sought until a label needs others
_wanted: set[str] = set()  # the characters of all labels so far that DejaVu Sans lacks


def _lacking(file: str, characters: frozenset[str]) -> frozenset[str]:
    try:
        font = FT2Font(file)
    except (OSError, RuntimeError):  # Matplotlib's list still has a removed font
        return characters
    return frozenset(each for each in characters if not font.get_char_index(ord(each)))


def _rank(font: font_manager.FontEntry) -> tuple[int, str]:
    place = _PREFERRED.index(font.name) if font.name in _PREFERRED else len(_PREFERRED)
    return place, font.name


@functools.cache
def _best_font(characters: frozenset[str]) -> tuple[str, frozenset[str]]:
    """The font that has most of the characters, and those that it still lacks."""
    best = (FAMILIES[0], characters)
    for font in sorted(font_manager.fontManager.ttflist, key=_rank):
        if "lastresort" in font.name.lower().replace(" ", ""):
            continue  # it has every character, as a box
        lacking = _lacking(font.fname, characters)
        if len(lacking) < len(best[1]):
            best = (font.name, lacking)
        if not lacking:
            break
    return best


@functools.cache
def _add_new_fonts() -> None:
    """Matplotlib lists the fonts once, and misses any that are installed later."""
    known = {font.fname for font in font_manager.fontManager.ttflist}
    for file in set(font_manager.findSystemFonts()) - known:
        with suppress(OSError, RuntimeError, ValueError):  # not every one can be read
            font_manager.fontManager.addfont(file)
    _best_font.cache_clear()


@functools.cache
def _ask_for_font() -> None:
    warnings.filterwarnings("ignore", "Glyph .* missing from font")
    warnings.warn(
        "No installed font has all the characters of the labels, so figures show "
        "boxes: for Chinese, install Noto Sans CJK (on Debian or Ubuntu, "
        "fonts-noto-cjk).",
        stacklevel=4,
    )


def second_font() -> str:
    """The name of the installed font that suits the labels so far."""
    return _best_font(frozenset(_wanted) or _CHINESE)[0]


def provide_for(label: str) -> None:
    """See that figures can draw this label, or warn that they cannot."""
    if label.isascii():
        return
    characters = frozenset(filter(str.isprintable, label))
    lacking = _lacking(font_manager.findfont(FAMILIES[0]), characters)
    if not lacking:
        return
    _wanted.update(lacking)
    wanted = frozenset(_wanted)
    if _best_font(wanted)[1]:
        _add_new_fonts()
    if _best_font(wanted)[1]:
        _ask_for_font()
    mpl.rcParams["font.sans-serif"] = [second_font()]
