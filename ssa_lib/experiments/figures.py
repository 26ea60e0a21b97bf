"""An experiment's figures, at the width of a page's text."""

import itertools
import math
import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ssa_lib.plots.style import COLORS, literal, use_style

if TYPE_CHECKING:
    from ssa_lib.experiments.results import Experiment

_WIDTH = 6.3  # inches: A4, less margins of 25 mm
_CONVERGENCE_HEIGHT = 3.8
_MOST_HEIGHT = 8.5  # leaves room on the page for a caption
_LABEL_HEIGHT = 0.6
_TITLE_LETTERS = 66  # that fit across the page
_LINE_STYLES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))  # for black and white
_MOST_TIMES = 168  # a week of hours; more could not be told apart
_GAP = 1.5  # usual steps; months differ by less
_MOST_POINTS = 1500  # in a panel: each is an object in a vector file
_START = 0.2  # of a search
_HEADROOM = 2  # the height of the axis, over that of the curves after the start
_FOOTROOM = 0.05
_MOST_STACKED = 8  # panels, one above the other
_BINS = 40
_TICKS = 4


class Picture(NamedTuple):
    """A figure, with the words that go with it."""

    figure: Figure
    title: str
    caption: str
    alt: str


def pictures(result: "Experiment", names: list[str], target: Any) -> dict[str, Picture]:
    """Every figure of these models."""
    use_style()
    which = "Each model is shown by its run with the median test RMSE."
    if len(result.seeds) == 1:
        which = "Each model has one run."
    test = result.predictions
    drawn = {
        "predictions": _predictions(test, names, target, which),
        "scatter": _scatter(test, names, target, which),
        "errors": _errors(test, names, target, which),
    }
    searches = result.convergence[result.convergence["model"].isin(names)]
    if searches.empty:
        return drawn
    return {"convergence": _convergence(searches)} | drawn


def _convergence(searches: pd.DataFrame) -> Picture:
    figure = Figure(figsize=(_WIDTH, _CONVERGENCE_HEIGHT))
    ax = figure.add_subplot()
    looks = zip(itertools.cycle(COLORS.values()), itertools.cycle(_LINE_STYLES))
    for name, own in searches.groupby("model", sort=False):
        color, style = next(looks)
        by_trial = own.groupby("trial")["best_so_far"]
        median = by_trial.median()
        line: Any = {"color": color, "linestyle": style, "label": literal(name)}
        ax.step(median.index, median, where="post", **line)
        quartiles = by_trial.quantile(0.25), by_trial.quantile(0.75)
        band: Any = {"color": color, "alpha": 0.12, "linewidth": 0}
        ax.fill_between(median.index, *quartiles, step="post", **band)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _look_past_the_start(ax, searches)
    ax.set(xlabel="Trials", ylabel="Best validation fitness so far")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    caption = (
        "The best fitness after each trial: the median over the seeds, in a band that "
        "holds the middle half of them. Fitness is a trial's validation error; lower "
        "is better. Only searches of the same model measure it in the same way. The "
        "first trials may lie above the axis."
    )
    alt = "A falling step line for each search, of its best fitness against trials."
    return Picture(figure, "Convergence of the searches", caption, alt)


def _look_past_the_start(ax: Axes, searches: pd.DataFrame) -> None:
    """A first trial can be ten times worse than the rest, and would flatten them."""
    later = searches[searches["trial"] > _START * searches["trial"].max()]
    by_trial = later.groupby(["model", "trial"])["best_so_far"]
    lowest = by_trial.quantile(0.25).min()
    span = by_trial.median().max() - lowest
    if span > 0:
        top = min(lowest + _HEADROOM * span, ax.get_ylim()[1])
        ax.set_ylim(lowest - _FOOTROOM * (top - lowest), top)


def _panels(
    names: list[str], n_columns: int, height: float
) -> tuple[Figure, dict[str, Axes]]:
    """A panel for each model, all on the same scales."""
    n_columns = min(n_columns, len(names))
    n_rows = math.ceil(len(names) / n_columns)
    total_height = min(n_rows * height + _LABEL_HEIGHT, _MOST_HEIGHT)
    figure = Figure(figsize=(_WIDTH, total_height))
    panels: dict[str, Axes] = {}
    for place, name in enumerate(names):
        first = panels.get(names[0])
        ax = figure.add_subplot(
            n_rows, n_columns, place + 1, sharex=first, sharey=first
        )
        title = textwrap.fill(name, _TITLE_LETTERS // n_columns)
        ax.set_title(literal(title), fontsize="small")
        is_lowest = place + n_columns >= len(names)
        is_leftmost = place % n_columns == 0
        ax.tick_params(labelsize="small", labelbottom=is_lowest, labelleft=is_leftmost)
        ax.xaxis.offsetText.set(visible=is_lowest, fontsize="small")
        ax.yaxis.offsetText.set(visible=is_leftmost, fontsize="small")
        ax.yaxis.set_major_locator(MaxNLocator(_TICKS))
        panels[name] = ax
    return figure, panels


def _label(figure: Figure, x: str, y: str) -> None:
    figure.supxlabel(x, fontsize="medium")
    figure.supylabel(y, fontsize="medium")


def end_to_end(test: pd.DataFrame) -> pd.DataFrame:
    """Whole forecasts, each starting after the one before it has ended."""
    spans = test.groupby("origin")["time"].agg(["min", "max"])
    origins = []
    end = None
    for origin, first, last in spans.itertuples():
        if end is None or first > end:
            origins.append(origin)
            end = last
    return test[test["origin"].isin(origins)]


def with_breaks(rows: pd.DataFrame) -> pd.DataFrame:
    """A blank row in each gap of the times, so that no line is drawn across it."""
    steps = rows["time"].diff()
    after_a_gap = rows.loc[steps > _GAP * steps.median(), ["time"]]
    return pd.concat([after_a_gap, rows]).sort_values("time", kind="stable")


def _predictions(
    test: pd.DataFrame, names: list[str], target: Any, which: str
) -> Picture:
    is_forecast = "origin" in test
    whole = end_to_end(test) if is_forecast else test
    shown = whole.head(_MOST_TIMES)
    extent = (
        "The test period"
        if len(shown) == len(whole)
        else "The start of the test period"
    )
    caption = f"{extent} ({len(shown):,} values). {which}"
    if is_forecast:
        shown = with_breaks(shown)
    x = shown["time"] if is_forecast else np.arange(1, len(shown) + 1)
    if isinstance(x.dtype, pd.DatetimeTZDtype):
        x = pd.DatetimeIndex(x).tz_localize(None)  # or the axis would be in UTC
    figure, panels = _panels(names, math.ceil(len(names) / _MOST_STACKED), height=1.2)
    for name, ax in panels.items():
        ax.plot(x, shown["actual"], color=COLORS["black"], linewidth=0.8)
        ax.plot(x, shown[name], "--", color=COLORS["red"], linewidth=1.1)
    figure.legend(
        ax.lines, ["Actual", "Predicted"], loc="outside upper right", ncols=2
    ).set_frame_on(False)
    _label(figure, "Time" if is_forecast else "Test row", literal(target))
    if is_forecast and test["step"].nunique() > 1:
        caption += " Whole forecasts are laid end to end."
    alt = f"For each model, lines of the actual and the predicted {target}."
    return Picture(figure, f"Predicted and actual {target}", caption, alt)


def _scatter(test: pd.DataFrame, names: list[str], target: Any, which: str) -> Picture:
    """The sample is random: every nth value would always be of the same step."""
    shown = test.sample(min(len(test), _MOST_POINTS), random_state=0)
    values = shown[["actual", *names]].to_numpy()
    ends = [values.min(), values.max()]
    figure, panels = _panels(names, n_columns=3, height=2.1)
    dots: Any = {"color": COLORS["blue"], "markersize": 3, "markeredgewidth": 0}
    for name, ax in panels.items():
        ax.plot(shown["actual"], shown[name], "o", alpha=0.4, **dots)
        ax.plot(ends, ends, color=COLORS["black"], linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(_TICKS - 1))
    _label(figure, f"Actual {literal(target)}", f"Predicted {literal(target)}")
    extent = f"All {len(test):,} test values."
    if len(shown) < len(test):
        extent = f"A random {len(shown):,} of the {len(test):,} test values."
    caption = f"{extent} A perfect prediction lies on the line. {which}"
    alt = f"For each model, a cloud of predicted against actual {target}."
    return Picture(figure, f"Predicted against actual {target}", caption, alt)


def _errors(test: pd.DataFrame, names: list[str], target: Any, which: str) -> Picture:
    errors = test[names].sub(test["actual"], axis=0)
    n_bins = min(_BINS, math.isqrt(len(test)) + 1)
    edges = np.histogram_bin_edges(errors.to_numpy(), n_bins)
    figure, panels = _panels(names, n_columns=3, height=1.7)
    for name, ax in panels.items():
        counts, _ = np.histogram(errors[name], edges)
        ax.stairs(counts, edges, fill=True, color=COLORS["sky"])
        ax.axvline(0, color=COLORS["black"], linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(_TICKS - 1))
        ax.yaxis.set_major_locator(MaxNLocator(_TICKS, integer=True))
    _label(figure, f"Predicted − actual {literal(target)}", "Test values")
    caption = (
        f"All {len(test):,} test values. A hump that is not on zero is a bias. {which}"
    )
    alt = "For each model, a histogram of its errors, with a line at zero."
    return Picture(figure, "Errors on the test part", caption, alt)
