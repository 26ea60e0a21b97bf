"""Figures for a fitted `SoftSensor`, all on its test part, and for Pareto fronts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ssa_lib.plots.style import COLORS, literal, new_axes
from ssa_lib.tables.columns import find_name

_MODELS = {
    "tuned": "blue",
    "PLS": "orange",
    "default SVR": "green",
    "mean trajectory": "grey",
}
_MOST_LABELS = 12


def _of_target(
    table: pd.DataFrame, sensor: Any, target: Any
) -> tuple[pd.DataFrame, str]:
    target = (
        sensor.targets_[0]
        if target is None
        else find_name(sensor.targets_, target, "target")
    )
    return table[table["target"] == target], literal(target)


def estimates(sensor: Any, target: Any = None, ax: Axes | None = None) -> Axes:
    """Measured and estimated values, one test batch after another."""
    ax, (rows, name) = new_axes(ax), _of_target(sensor.predictions_, sensor, target)
    start, batches = 0, rows.groupby("batch", sort=False)
    for batch, part in batches:
        places, first = start + np.arange(len(part)), not start
        ax.plot(
            places,
            part["actual"],
            ".",
            color=COLORS["black"],
            markersize=3,
            label="measured" * first,
        )
        ax.plot(
            places,
            part["tuned"],
            ".-" if len(part) < 50 else "-",
            color=COLORS["blue"],
            label="tuned" * first,
        )
        if sensor.group is not None and len(batches) <= _MOST_LABELS:
            ax.text(
                places.mean(),
                1,
                literal(batch),
                ha="center",
                va="bottom",
                transform=ax.get_xaxis_transform(),
            )
        start += len(part)
    ax.set(
        xlabel="Test row" + ", batch by batch" * (sensor.group is not None), ylabel=name
    )
    ax.legend()
    return ax


def error_histogram(sensor: Any, target: Any = None, ax: Axes | None = None) -> Axes:
    """The tuned model's errors. A hump that is not on zero is a bias."""
    ax, (rows, name) = new_axes(ax), _of_target(sensor.predictions_, sensor, target)
    ax.hist(rows["tuned"] - rows["actual"], bins="sturges", color=COLORS["sky"])
    ax.axvline(0, color=COLORS["black"], linewidth=1)
    ax.set(xlabel=f"Estimate − measured {name}", ylabel="Test rows")
    return ax


def errors_by(sensor: Any, by: str, target: Any = None, ax: Axes | None = None) -> Axes:
    """Each model's RMSE in each "batch", "regime" or consecutive "segment"."""
    ax, (rows, name) = new_axes(ax), _of_target(sensor.errors(by), sensor, target)
    labels = [literal(label) for label in rows[by].unique()]
    for model, color in _MODELS.items():
        style = "o-" if by == "segment" else "o"
        ax.plot(
            rows.loc[rows["model"] == model, "rmse"].to_numpy(),
            style,
            color=COLORS[color],
            label=model,
            alpha=0.8,
        )
    step = len(labels) // _MOST_LABELS + 1
    ax.set_xticks(range(0, len(labels), step), labels[::step])
    ax.set(
        xlabel=f"Test {by}",
        ylabel=f"RMSE of {name}",
        ylim=(0, max(1.35 * rows["rmse"].max(), ax.get_ylim()[1])),
    )
    ax.legend(ncols=2, loc="upper left")
    return ax


def front(
    ranked: pd.DataFrame, x: Any, y: Any, winner: Any = None, ax: Axes | None = None
) -> Axes:
    """A front as `topsis` ranks it, with its compromise. `winner` is the (x, y) of a single-objective search."""
    ax, line = new_axes(ax), ranked.sort_values(x)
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
