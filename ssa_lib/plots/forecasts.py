"""Figures of a series and of a fitted `Forecaster`."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import Locator, MaxNLocator, MultipleLocator

from ssa_lib.plots.style import COLORS, literal, new_axes

_MOST_TICKS = 10  # more labels than this collide in half a figure's width


def _time_label(index: Any) -> str:
    return "Time" if isinstance(index, pd.DatetimeIndex) else "Row"


def split(series: pd.Series, parts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A series coloured by part. `parts` is a forecaster's `split_`."""
    ax = new_axes(ax)
    for name, part in parts.iterrows():
        ax.plot(series.loc[part["first"] : part["last"]], linewidth=0.6, label=name)
    ax.set(xlabel=_time_label(series.index), ylabel=literal(series.name))
    for handle in ax.legend(
        ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False
    ).get_lines():
        handle.set_linewidth(3)
    return ax


def _lag_ticks(periods: list[int], lags: int) -> Locator:
    """Ticks at multiples of the longest period that fits twice, or else at whole lags."""
    fitting = [period for period in periods if 2 * period <= lags]
    if not fitting:
        return MaxNLocator(integer=True, steps=[1, 2, 5, 10])
    period = max(fitting)
    periods_per_tick = math.ceil(lags / period / _MOST_TICKS)
    return MultipleLocator(period * periods_per_tick)


def correlogram(series: pd.Series, lags: int = 200, ax: Axes | None = None) -> Axes:
    """The PACF as bars in front of the ACF as a pale area, with the band in which white noise would stay.

    If the series has a period, the ticks are at its multiples.
    """
    from ssa_lib.forecasting import diagnostics

    ax = new_axes(ax)
    table = diagnostics.correlogram(series, lags).iloc[1:]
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
    ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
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
        annot=len(r) <= 12,
        cbar_kws={"label": "Pearson's r"},
        ax=new_axes(ax),
        **style,
    )
    ax.tick_params("x", labelrotation=25, labelrotation_mode="xtick")
    ax.grid(False)
    return ax


def loss_curves(model: Any, ax: Axes | None = None) -> Axes:
    """The winning network's training and validation loss, and the epoch that was kept."""
    ax, history = new_axes(ax), model.history_
    ax.plot(history["training"], marker=".", label="training (with dropout)")
    ax.plot(history["validation"], marker=".", label="validation")
    ax.axvline(
        history["validation"].idxmin(),
        color=COLORS["grey"],
        linestyle=":",
        label="epoch kept",
    )
    ax.set(xlabel="Epoch", ylabel=f"{model.loss.upper()} (scaled)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def score_bars(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each model's test RMSE, with the tuned one marked."""
    ax, rmse = new_axes(ax), scores["rmse"].sort_values(ascending=False)
    colors = [COLORS["blue" if name == "tuned" else "grey"] for name in rmse.index]
    ax.bar_label(
        ax.barh([literal(name) for name in rmse.index], rmse, color=colors),
        fmt="%.4g",
        padding=3,
    )
    ax.set(xlabel="Test RMSE (lower is better)")
    ax.margins(x=0.1)
    return ax


def _band(ax: Axes, rows: pd.DataFrame, model: Any, label: str) -> Axes:
    blue, few = COLORS["blue"], len(rows) < 30
    interval = f"{model.coverage:.0%} interval"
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
    ax.set(xlabel=_time_label(rows.index), ylabel=literal(model.target))
    ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return ax


def backtest(
    model: Any, step: int | None = None, last: int = 200, ax: Axes | None = None
) -> Axes:
    """The end of the test part: actual values, and forecasts made `step` ahead (by default, the horizon)."""
    ax, step = new_axes(ax), step or model.horizon
    rows = model.backtest_.query("step == @step").set_index("time").tail(last)
    ax.plot(rows["actual"], color=COLORS["black"], linewidth=1, label="actual")
    return _band(ax, rows, model, f"forecast, {step} step{'s' * (step > 1)} ahead")


def step_errors(model: Any, ax: Axes | None = None) -> Axes:
    """Test RMSE by step of the horizon, for the tuned model and its rivals."""
    ax = new_axes(ax)
    for name, marker in zip(
        ("tuned", "linear", "ridge", "seasonal_naive", "persistence"),
        "osv^x",
        strict=True,
    ):
        ax.plot(
            model.step_scores_[name],
            marker=marker,
            markersize=4,
            label=name,
            zorder=3 if name == "tuned" else 2,
        )
    ax.set(xlabel="Steps ahead", ylabel="Test RMSE", ylim=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(ncols=5, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return ax


def forecast(
    model: Any, predicted: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """The last readings of the fitted data, and the forecast that follows (by default, `model.predict()`)."""
    ax = new_axes(ax)
    recent = (
        model.backtest_.groupby("time")["actual"]
        .first()
        .tail(max(48, 4 * model.horizon))
    )
    ax.plot(recent, color=COLORS["black"], linewidth=1, label="actual")
    return _band(
        ax, model.predict() if predicted is None else predicted, model, "forecast"
    )
