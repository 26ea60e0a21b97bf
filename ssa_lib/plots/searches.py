"""Figures of a search."""

import numpy as np
import optuna
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from optuna.study import StudyDirection
from optuna.trial import TrialState

from ssa_lib.plots.style import COLORS, new_axes

_TICK_HEIGHT = 0.97  # of the axes: just under the top
_LOG_RATIO = 20  # of the largest value to the smallest, above which the scale is log


def search_progress(study: optuna.Study, ax: Axes | None = None) -> Axes:
    """Each trial's value (its first, if it has several) and the best so far.

    Trials without one are ticks.
    """
    ax = new_axes(ax)
    trials = study.get_trials(deepcopy=False)
    values = np.full(len(trials), np.nan)
    for place, trial in enumerate(trials):
        if trial.state == TrialState.COMPLETE:
            values[place] = trial.values[0]
    better = np.fmax if study.directions[0] == StudyDirection.MAXIMIZE else np.fmin
    ax.plot(values, "o", color=COLORS["sky"], markersize=4, label="trial")
    ax.plot(
        better.accumulate(values),
        drawstyle="steps-post",
        color=COLORS["blue"],
        label="best so far",
    )
    for state, label, color in (
        (TrialState.PRUNED, "stopped early", "grey"),
        (TrialState.FAIL, "failed", "red"),
    ):
        numbers = [trial.number for trial in trials if trial.state == state]
        if numbers:
            top = [_TICK_HEIGHT] * len(numbers)
            ax.plot(
                numbers,
                top,
                "|",
                color=COLORS[color],
                transform=ax.get_xaxis_transform(),
                label=label,
            )
    finite = values[np.isfinite(values)]
    if len(finite) and finite.max() > _LOG_RATIO * finite.min() > 0:
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Trial", ylabel="Objective value")
    ax.legend()
    return ax
