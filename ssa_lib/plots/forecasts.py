"""Figures of a series and of a fitted `Forecaster`."""

import math
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.legend import Legend
from matplotlib.ticker import Locator, MaxNLocator, MultipleLocator

from ssa_lib.errors import InputError
from ssa_lib.plots.style import COLORS, literal, new_axes

if TYPE_CHECKING:
    from ssa_lib.forecasting.forecaster import Forecaster

_MOST_TICKS = 10  # more labels than this collide in half a figure's width
_MOST_ANNOTATED = 12  # columns; with more, the numbers do not fit in their cells
_FEW_ROWS = 30  # a shorter forecast also gets a dot for each row
_CONTEXT_ROWS = 48  # readings shown before a forecast, at least
_CONTEXT_HORIZONS = 4  # and at least this many horizons of them
_DAYS = 2  # places among a date formatter's levels, which start with years and months
_HOURS = 3
_MARKERS = {
    "tuned": "o",
    "linear": "s",
    "ridge": "v",
    "seasonal_naive": "^",
    "persistence": "x",
}


def _time_label(index: pd.Index) -> str:
    return "Time" if isinstance(index, pd.DatetimeIndex) else "Row"


def _legend_above(ax: Axes, ncols: int = 3) -> Legend:
    return ax.legend(
        ncols=ncols, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False
    )


def _name_the_months(ax: Axes) -> None:
    """Matplotlib labels days as "30, 31, Jan, 02", and then names the last month."""
    formatter = ax.xaxis.get_major_formatter()
    if isinstance(formatter, ConciseDateFormatter):
        formatter.formats[_DAYS] = "%d\n%b"
        formatter.zero_formats[_DAYS] = "%d\n%b"
        formatter.zero_formats[_HOURS] = "%d\n%b"
        formatter.offset_formats[_DAYS] = "%Y"


def split(series: pd.Series, parts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A series coloured by part. `parts` is a forecaster's `split_`."""
    ax = new_axes(ax)
    for name, part in parts.iterrows():
        ax.plot(series.loc[part["first"] : part["last"]], linewidth=0.6, label=name)
    ax.set(xlabel=_time_label(series.index), ylabel=literal(series.name))
    for handle in _legend_above(ax).get_lines():
        handle.set_linewidth(3)
    return ax


def _lag_ticks(periods: list[int], lags: int) -> Locator:
    """Ticks at multiples of the longest period that fits twice, else at whole lags."""
    fitting = [period for period in periods if 2 * period <= lags]
    if not fitting:
        return MaxNLocator(integer=True, steps=[1, 2, 5, 10])
    period = max(fitting)
    periods_per_tick = math.ceil(lags / period / _MOST_TICKS)
    return MultipleLocator(period * periods_per_tick)


def correlogram(series: pd.Series, lags: int = 200, ax: Axes | None = None) -> Axes:
    """The PACF as bars in front of the ACF as a pale area.

    White noise would stay in the grey band. If the series has a period, the ticks are
    at its multiples.
    """
    from ssa_lib.forecasting import autocorrelation, diagnostics

    ax = new_axes(ax)
    table = autocorrelation.correlogram(series, lags).iloc[1:]
    lag = table.index
    band = table["band"]
    ax.fill_between(lag, table["acf"], color=COLORS["sky"], alpha=0.4, label="ACF")
    ax.fill_between(
        lag,
        -band,
        band,
        color=COLORS["grey"],
        alpha=0.3,
        linewidth=0,
        label="white noise",
    )
    ax.vlines(lag, 0, table["pacf"], color=COLORS["red"], zorder=3, label="PACF")
    ax.xaxis.set_major_locator(_lag_ticks(diagnostics.find_periods(series), len(table)))
    ax.set(xlabel="Lag (steps)", ylabel="Correlation")
    _legend_above(ax)
    return ax


def correlations(inputs: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Pearson's r between each pair of numeric columns."""
    import seaborn as sns

    r = inputs.corr(numeric_only=True).rename(index=literal, columns=literal)
    style: Any = {
        "cmap": "RdBu_r",
        "vmin": -1,
        "vmax": 1,
        "fmt": ".2f",
        "annot_kws": {"size": 8},
    }
    ax = sns.heatmap(
        r,
        annot=len(r) <= _MOST_ANNOTATED,
        cbar_kws={"label": "Pearson's r"},
        ax=new_axes(ax),
        **style,
    )
    plt.setp(ax.get_xticklabels(), rotation=25, ha="right", rotation_mode="anchor")
    ax.grid(False)
    return ax


def loss_curves(model: "Forecaster", ax: Axes | None = None) -> Axes:
    """The winning network's training and validation loss, and the epoch kept."""
    history = model.history_
    if history.empty:
        raise InputError(
            "Only a network that you name has loss curves: give network='lstm', or "
            "look at plots.search_progress(model.study_) instead."
        )
    ax = new_axes(ax)
    ax.plot(history["training"], marker=".", label="training (with dropout)")
    ax.plot(history["validation"], marker=".", label="validation")
    ax.axvline(
        history["validation"].idxmin(),
        color=COLORS["grey"],
        linestyle=":",
        label="epoch kept",
    )
    loss = getattr(model.settings_, "loss", "mse")  # a sensor has no choice
    ax.set(xlabel="Epoch", ylabel=f"{loss.upper()} (scaled)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def score_bars(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each model's test RMSE, with the tuned one marked."""
    ax = new_axes(ax)
    rmse = scores["rmse"].sort_values(ascending=False)
    colors = [COLORS["blue" if name == "tuned" else "grey"] for name in rmse.index]
    bars = ax.barh([literal(name) for name in rmse.index], rmse, color=colors)
    ax.bar_label(bars, fmt="%.4g", padding=3)
    ax.set(xlabel="Test RMSE (lower is better)")
    ax.margins(x=0.1)
    return ax


def _band(ax: Axes, rows: pd.DataFrame, model: "Forecaster", label: str) -> Axes:
    blue = COLORS["blue"]
    few = len(rows) < _FEW_ROWS
    interval = f"{model.settings_.coverage:.0%} interval"
    if len(rows) == 1:
        ax.vlines(
            rows.index,
            rows["lower"],
            rows["upper"],
            color=blue,
            alpha=0.3,
            linewidth=6,
            label=interval,
        )
    else:
        ax.fill_between(
            rows.index,
            rows["lower"],
            rows["upper"],
            color=blue,
            alpha=0.2,
            linewidth=0,
            label=interval,
        )
    ax.plot(rows["forecast"], color=blue, marker="." if few else "", label=label)
    ax.set(xlabel=_time_label(rows.index), ylabel=literal(model.settings_.target))
    _name_the_months(ax)
    _legend_above(ax)
    return ax


def _daily_forecasts(model: "Forecaster") -> pd.DataFrame:
    """The backtest's forecasts end to end. An hour that none covers is left empty."""
    rows = model.backtest_.drop_duplicates("time").set_index("time").sort_index()
    actual = model.readings_.iloc[:, 0].loc[rows.index[0] : rows.index[-1]]
    return rows.reindex(actual.index).assign(actual=actual)


def backtest(
    model: "Forecaster",
    step: int | None = None,
    last: int = 200,
    ax: Axes | None = None,
) -> Axes:
    """The end of the test part: actual values, and forecasts made `step` ahead.

    By default, `step` is the furthest that was tested. With `issued_at`, the default is
    each day's whole forecast, and where two overlap, the earlier one.
    """
    tested = model.backtest_
    steps = sorted(tested["step"].unique())
    if step and step not in steps:
        raise InputError(
            f"step={step} was not tested: choose from {steps[0]} to {steps[-1]}."
        )
    if step is None and model.settings_.issued_at and len(steps) > 1:
        rows = _daily_forecasts(model).tail(last)
        label = f"forecast issued at {model.settings_.issued_at}"
    else:
        step = step or steps[-1]
        rows = tested[tested["step"] == step].set_index("time").tail(last)
        label = f"forecast, {step} {'steps' if step > 1 else 'step'} ahead"
    ax = new_axes(ax)
    ax.plot(rows["actual"], color=COLORS["black"], linewidth=1, label="actual")
    return _band(ax, rows, model, label)


def step_errors(model: "Forecaster", ax: Axes | None = None) -> Axes:
    """Test RMSE by step of the horizon, for the tuned model and its rivals."""
    ax = new_axes(ax)
    for name, marker in _MARKERS.items():
        ax.plot(
            model.step_scores_[name],
            marker=marker,
            markersize=4,
            label=name,
            zorder=3 if name == "tuned" else 2,
        )
    ax.set(xlabel="Steps ahead", ylabel="Test RMSE", ylim=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend_above(ax, ncols=len(_MARKERS))
    return ax


def forecast(
    model: "Forecaster", predicted: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """The last readings of the fitted data, and the forecast that follows.

    By default, `predicted` is `model.predict()`.
    """
    ax = new_axes(ax)
    actual = model.readings_.iloc[:, 0]
    recent = actual.tail(
        max(_CONTEXT_ROWS, _CONTEXT_HORIZONS * model.settings_.horizon)
    )
    ax.plot(recent, color=COLORS["black"], linewidth=1, label="actual")
    if predicted is None:
        predicted = model.predict()
    return _band(ax, predicted, model, "forecast")
