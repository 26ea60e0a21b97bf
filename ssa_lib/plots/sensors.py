"""Figures for a fitted `SoftSensor`, and for Pareto fronts."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ssa_lib.errors import InputError
from ssa_lib.plots.style import COLORS, literal, new_axes
from ssa_lib.tables.columns import find_name

if TYPE_CHECKING:
    from ssa_lib.forecasting.forecaster import Forecaster
    from ssa_lib.sensors.sensor import SoftSensor

_MODELS = {
    "tuned": "blue",
    "PLS": "orange",
    "dynamic PLS": "purple",
    "default SVR": "green",
    "mean trajectory": "grey",
}
_MOST_LABELS = 12  # more than this collide along the axis
_FEW_ROWS = 50  # a shorter line also gets a dot for each row
_LEGEND_MARGIN = 1.5  # times the highest error, which leaves room for the legend


def _of_target(
    table: pd.DataFrame, sensor: "SoftSensor", target: Any
) -> tuple[pd.DataFrame, str]:
    if target is None:
        target = sensor.targets_[0]
    else:
        target = find_name(sensor.targets_, target, "target")
    return table[table["target"] == target], literal(target)


def estimates(sensor: "SoftSensor", target: Any = None, ax: Axes | None = None) -> Axes:
    """Measured and estimated values, one test batch after another."""
    ax = new_axes(ax)
    rows, name = _of_target(sensor.predictions_, sensor, target)
    batches = rows.groupby("batch", sort=False)
    start = 0
    for batch, part in batches:
        places = start + np.arange(len(part))
        first = start == 0
        ax.plot(
            places,
            part["actual"],
            ".",
            color=COLORS["black"],
            markersize=3,
            label="measured" if first else "",
        )
        ax.plot(
            places,
            part["tuned"],
            ".-" if len(part) < _FEW_ROWS else "-",
            color=COLORS["blue"],
            label="tuned" if first else "",
        )
        if sensor.settings_.group is not None and len(batches) <= _MOST_LABELS:
            ax.text(
                places.mean(),
                1,
                literal(batch),
                ha="center",
                va="bottom",
                transform=ax.get_xaxis_transform(),
            )
        start += len(part)
    xlabel = (
        "Test row" if sensor.settings_.group is None else "Test row, batch by batch"
    )
    ax.set(xlabel=xlabel, ylabel=name)
    ax.legend()
    return ax


def error_histogram(
    sensor: "SoftSensor", target: Any = None, ax: Axes | None = None
) -> Axes:
    """The tuned model's errors. A hump that is not on zero is a bias."""
    ax = new_axes(ax)
    rows, name = _of_target(sensor.predictions_, sensor, target)
    ax.hist(rows["tuned"] - rows["actual"], bins="sturges", color=COLORS["sky"])
    ax.axvline(0, color=COLORS["black"], linewidth=1)
    ax.set(xlabel=f"Estimate − measured {name}", ylabel="Test rows")
    return ax


def errors_by(
    sensor: "SoftSensor", by: str, target: Any = None, ax: Axes | None = None
) -> Axes:
    """Each model's RMSE in each "batch", "regime" or consecutive "segment"."""
    ax = new_axes(ax)
    rows, name = _of_target(sensor.errors(by), sensor, target)
    labels = [literal(label) for label in rows[by].unique()]
    style = "o-" if by == "segment" else "o"
    for model, own in rows.groupby("model", sort=False):
        color = COLORS[_MODELS[model]]
        ax.plot(own["rmse"].to_numpy(), style, color=color, label=model, alpha=0.8)
    step = len(labels) // _MOST_LABELS + 1
    ax.set_xticks(range(0, len(labels), step), labels[::step])
    top = max(_LEGEND_MARGIN * rows["rmse"].max(), ax.get_ylim()[1])
    ax.set(xlabel=f"Test {by}", ylabel=f"RMSE of {name}", ylim=(0, top))
    ax.legend(ncols=2, loc="upper left", columnspacing=1)
    return ax


def drift(sensor: "SoftSensor", target: Any = None, ax: Axes | None = None) -> Axes:
    """How far each laboratory value lay from the model, and the bias at the time."""
    rows, name = _of_target(sensor.drift(), sensor, target)
    if rows.empty:
        raise InputError(
            f"There is no laboratory value of {name} yet: give some with update(rows)."
        )
    ax = new_axes(ax)
    uncorrected = rows["estimate"] - rows["bias"]
    lower, upper, measured = (
        rows[column] - uncorrected for column in ("lower", "upper", "measured")
    )
    interval = f"{sensor.settings_.coverage:.0%} interval"
    ax.fill_between(
        rows.index, lower, upper, color=COLORS["sky"], alpha=0.4, label=interval
    )
    ax.plot(measured, ".", color=COLORS["black"], markersize=4, label="laboratory")
    ax.plot(rows["bias"], color=COLORS["blue"], label="bias added")
    ax.axhline(0, color=COLORS["grey"], linewidth=1)
    timed = isinstance(rows.index, pd.DatetimeIndex)
    ax.set(xlabel="Time of the sample" if timed else "Row given to the sensor")
    ax.set(ylabel=f"{name} − uncorrected estimate")
    ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def importance(
    sensor: "SoftSensor | Forecaster",
    target: Any = None,
    ax: Axes | None = None,
    table: pd.DataFrame | None = None,
) -> Axes:
    """The inputs that move a sensor's estimate, or a forecast, most.

    A sensor's bars are labelled with the delay at which the input acts. `table` is the
    result of `importance()`, if you have it already.
    """
    table = sensor.importance() if table is None else table
    if table.empty:
        raise InputError(
            "This model reads no input but its target, so there is nothing to draw: "
            "fit it on a table with other columns."
        )
    ax = new_axes(ax)
    targets = list(table["target"].unique())
    target = targets[0] if target is None else find_name(targets, target, "target")
    rows = table[table["target"] == target]
    rows = rows.head(_MOST_LABELS)[::-1]
    bars = ax.barh(range(len(rows)), rows["importance"], color=COLORS["blue"])
    if "delay" in rows:
        delays = list(map(_delay, rows["delay"]))
        ax.bar_label(bars, delays, padding=3, fontsize="small")
    ax.set_yticks(range(len(rows)), list(map(literal, rows["input"])))
    name = literal(target)
    source = "another row" if "delay" in rows else "other days"
    ax.set(xlabel=f"Change in {name} when the input is taken from {source}")
    ax.margins(x=0.25)
    ax.grid(axis="y", visible=False)
    return ax


def _delay(rows: float) -> str:
    if np.isinf(rows):
        return "total in the batch"
    return {0: "now", 1: "1 row ago"}.get(int(rows), f"{rows:.0f} rows ago")


def front(
    ranked: pd.DataFrame, x: Any, y: Any, winner: Any = None, ax: Axes | None = None
) -> Axes:
    """A front as `topsis` ranks it, with its compromise.

    `winner` is the (x, y) of a single-objective search.
    """
    ax = new_axes(ax)
    line = ranked.sort_values(x)
    ax.plot(
        line[x], line[y], "o-", color=COLORS["blue"], markersize=4, label="Pareto front"
    )
    ax.plot(
        *ranked[[x, y]].iloc[0],
        "*",
        color=COLORS["orange"],
        markersize=16,
        label="TOPSIS compromise",
    )
    if winner is not None:
        ax.plot(
            *winner,
            "s",
            color=COLORS["red"],
            markersize=11,
            fillstyle="none",
            label="single-objective winner",
        )
    ax.set(xlabel=literal(x), ylabel=literal(y))
    ax.legend()
    return ax
