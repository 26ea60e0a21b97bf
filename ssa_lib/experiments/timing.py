"""How long a run will take, from a small pilot. No pilot's result is kept.

The estimate is rough: the search decides how large a network is, and how soon each
training stops.
"""

import itertools
import math
import time
import warnings
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from ssa_lib.experiments.entries import Entry, task_of
from ssa_lib.models.family import Params
from ssa_lib.models.sequence import _TRIAL_DIVISOR, FULL_EPOCH_SIZE
from ssa_lib.pipeline.selection import (
    _MOST_FINALISTS,
    _NETWORK_SEEDS,
    _TRIALS_FOR_A_FINALIST,
)
from ssa_lib.pipeline.task import Task
from ssa_lib.search.space import Cube
from ssa_lib.threads import one_thread

_PLACES = (0.25, 0.75)  # along each range of the space, of the networks that are timed
_PILOT_TRIALS = 4  # one batch
_TRAININGS_AFTER_FINALS = 6  # four refits, and the untuned rival's final and refit
_SHARE_OF_A_TRIAL = 0.6  # of its epochs, before it is pruned or stalls
_SHARE_OF_A_TRAINING = 0.8  # of its epochs, before it stops early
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


def _fit_seconds(entry: Entry, frame: pd.DataFrame) -> float:
    """A whole fit with few trials, and the other trials at their mean cost."""
    n_starts = len(task_of(entry.estimator, frame).starts)
    n_trials = min(entry.n_trials, max(_PILOT_TRIALS, n_starts))
    model = clone(entry.estimator).set_params(n_trials=n_trials)
    start = time.perf_counter()
    model.fit(frame)
    seconds = time.perf_counter() - start
    trials = [trial.user_attrs.get("seconds", 0) for trial in model.study_.trials]
    return seconds + (entry.n_trials - n_trials) * float(np.mean(trials))


def _network_seconds(entry: Entry, frame: pd.DataFrame) -> float:
    """Two short epochs of a small and a large network stand for all the trainings."""
    start = time.perf_counter()
    task = task_of(entry.estimator, frame)
    objective: Any = task.objective()
    preparing = time.perf_counter() - start

    places = _PLACES if entry.is_tuned else _PLACES[:1]
    cube = Cube(task.space)
    configurations = [cube.decode([place] * len(task.space)) for place in places]
    timed = [_epoch_seconds(task, objective, params) for params in configurations]
    setting_up, short_epoch, full_epoch = np.mean(timed, axis=0)

    epochs = entry.settings["epochs"]
    trial_epochs = max(1, _SHARE_OF_A_TRIAL * math.ceil(epochs / _TRIAL_DIVISOR))
    trial = setting_up + trial_epochs * short_epoch
    training = setting_up + _SHARE_OF_A_TRAINING * epochs * full_epoch
    n_finalists = min(1 + entry.n_trials // _TRIALS_FOR_A_FINALIST, _MOST_FINALISTS)
    n_trainings = n_finalists * _NETWORK_SEEDS + _TRAININGS_AFTER_FINALS
    return preparing + entry.n_trials * trial + n_trainings * training


def _epoch_seconds(task: Task, objective: Any, params: Params) -> list[float]:
    """The time to set up a training, that of a trial's epoch, and of a full one."""
    member = objective.member(params | {"epochs": 2 * _TRIAL_DIVISOR})
    moments = [time.perf_counter()]
    training, validation = objective.folds[-1].examples(member)
    stages = task.family.stages(member.params, training, validation, 0, quick=True)
    moments += [time.perf_counter() for _ in itertools.islice(stages, 2)]
    first, second = np.diff(moments)
    n_windows = len(training.y)
    growth = min(n_windows, FULL_EPOCH_SIZE) / min(n_windows, task.family.trial_rows)
    return [max(0, first - second), second, growth * second]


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
