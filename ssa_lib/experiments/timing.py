"""How long a run will take, from a small pilot. Only the pilot's time is kept.

The estimate is rough: the search decides how large a network is, and how soon each
training stops.
"""

import time
import warnings
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import optuna
import pandas as pd
from sklearn.base import clone

from ssa_lib.experiments.entries import Entry, task_of
from ssa_lib.pipeline.selection import ranking
from ssa_lib.pipeline.team import fit_member
from ssa_lib.threads import one_thread

_PILOT_TRIALS = 4  # one batch, in which none is pruned
_SHARE_OF_A_TRIAL = 0.5  # that a network's later trials take, since most are pruned
_FINALS_BY_TRIALS = ([8, 32], [3, 7])  # two for each finalist, and the untuned rival
_REFITS = 5  # two networks for the test, two on all rows, and the untuned rival
_MINUTE = 60
_HOUR = 3600
_FEWEST_UNITS = 2  # "100 seconds" says more than "2 minutes"


def seconds_of_a_run(entry: Entry, frame: pd.DataFrame) -> float:
    """A pilot that fails counts as no time: the run itself will say what is wrong."""
    pilot = _network_seconds if entry.is_network else _fit_seconds
    with (
        joblib.parallel_config("sequential"),
        warnings.catch_warnings(action="ignore"),
        one_thread(),
    ):
        try:
            return pilot(entry, frame)
        except Exception:
            return 0.0


def _with_few_trials(entry: Entry, n_trials: int) -> Any:
    """The default optimiser spreads its first trials evenly over the space."""
    n_trials = min(n_trials, entry.n_trials)
    search = {"n_trials": n_trials, "optimizer": "guided", "options": None}
    return clone(entry.estimator).set_params(**search)


def _other_trials(entry: Entry, study: optuna.Study) -> float:
    """The seconds of the trials that the pilot left out, at its own mean cost."""
    seconds = [trial.user_attrs.get("seconds", 0) for trial in study.trials]
    return (entry.n_trials - len(seconds)) * float(np.mean(seconds))


def _fit_seconds(entry: Entry, frame: pd.DataFrame) -> float:
    """A whole fit, with few trials."""
    model = _with_few_trials(entry, max(_PILOT_TRIALS, entry.n_starts))
    start = time.perf_counter()
    model.fit(frame)
    return time.perf_counter() - start + _other_trials(entry, model.study_)


def _network_seconds(entry: Entry, frame: pd.DataFrame) -> float:
    """The best of a few trials is trained and refitted once, and stands for all."""
    moments = [time.perf_counter()]
    task = task_of(_with_few_trials(entry, _PILOT_TRIALS), frame)
    objective: Any = task.objective()
    study = task.search.run(objective, task.space)
    moments.append(time.perf_counter())

    member = objective.member(ranking(study)[0].params)
    settled = objective.final(member).settled
    moments.append(time.perf_counter())

    member = replace(member, params=member.params | settled)
    fit_member(member, objective.folds[-1].training)
    moments.append(time.perf_counter())

    search, final, refit = np.diff(moments)
    search += _SHARE_OF_A_TRIAL * _other_trials(entry, study)
    n_finals = np.interp(entry.n_trials, *_FINALS_BY_TRIALS)
    return search + n_finals * final + _REFITS * refit


def in_words(seconds: float) -> str:
    """A time, as roughly as it is known.

    Examples:
        >>> in_words(12.3), in_words(1500), in_words(30_000)
        ('12 seconds', '25 minutes', '8 hours')
    """
    for unit, length in (("hours", _HOUR), ("minutes", _MINUTE)):
        if seconds >= _FEWEST_UNITS * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(_FEWEST_UNITS, seconds):.0f} seconds"
