"""Trade-offs: the options that nothing beats on every count, and a compromise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
import pandas as pd
from numpy.typing import ArrayLike
from optuna.study import StudyDirection
from optuna.trial import TrialState

from ssa_lib.errors import InputError, require_choice


def _costs(
    table: pd.DataFrame, objectives: Sequence[Any] | None, maximize: Sequence[Any]
) -> np.ndarray:
    """The objectives as an array in which less is always better."""
    objectives = list(table.columns if objectives is None else objectives)
    if isinstance(maximize, str):
        maximize = [maximize]
    for name in objectives:
        require_choice("objective", name, table.columns)
    for name in maximize:
        require_choice("maximize", name, objectives)
    values = table[objectives].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if not values.size or not np.isfinite(values).all():
        raise InputError(
            f"The objectives {objectives} are empty or have a gap: "
            "give each option a number for each."
        )
    return values * [-1 if name in maximize else 1 for name in objectives]


def pareto_front(
    options: Any, objectives: Sequence[Any] | None = None, maximize: Sequence[Any] = ()
) -> pd.DataFrame:
    """The options that no other dominates, each point once, by the first objective.

    Args:
        options: A table with a row an option, or an Optuna study, whose parameters
            become further columns.
        objectives: The columns to judge, all by default. For a study, names for its
            objectives.
        maximize: Those of them in which more is better. The rest are costs.

    Examples:
        >>> pareto_front([(1, 10), (1, 10), (2, 5), (3, 6)]).to_numpy().tolist()
        [[1, 10], [2, 5]]
    """
    if isinstance(options, optuna.Study):
        return _front_of_study(options, objectives)
    table = pd.DataFrame(options)
    costs = _costs(table, objectives, maximize)
    # In this order, only an earlier row can equal or dominate a later one.
    order = np.lexsort(costs.T[::-1])
    front: list[int] = []
    for row in order:
        is_as_good = (costs[front] <= costs[row]).all(axis=1)
        if not is_as_good.any():
            front.append(row)
    return table.iloc[front]


def _front_of_study(study: optuna.Study, names: Sequence[Any] | None) -> pd.DataFrame:
    n_objectives = len(study.directions)
    names = names or [f"value_{i}" for i in range(n_objectives)]
    if len(names) != n_objectives:
        raise InputError(
            f"objectives={names!r} does not fit the study: give {n_objectives} names."
        )
    maximize = []
    for name, direction in zip(names, study.directions, strict=True):
        if direction == StudyDirection.MAXIMIZE:
            maximize.append(name)
    trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    rows = []
    for trial in trials:
        values = dict(zip(names, trial.values, strict=True))
        rows.append(trial.params | values)
    numbers = pd.Index([trial.number for trial in trials], name="trial")
    return pareto_front(pd.DataFrame(rows, numbers), names, maximize)


def topsis(
    options: Any,
    objectives: Sequence[Any] | None = None,
    maximize: Sequence[Any] = (),
    weights: ArrayLike | None = None,
) -> pd.DataFrame:
    """The options with their `closeness` to the ideal point, from 0 to 1, best first.

    `objectives` and `maximize` are as in `pareto_front`. `weights` has one number an
    objective, equal by default.

    Examples:
        >>> ranked = topsis([(0.020, 60), (0.025, 30), (0.040, 15), (0.080, 5)])
        >>> ranked["closeness"].round(4).to_dict()
        {2: 0.7524, 1: 0.664, 3: 0.5582, 0: 0.4418}
    """
    table = pd.DataFrame(options)
    costs = _costs(table, objectives, maximize)
    lengths = np.linalg.norm(costs, axis=0)
    lengths[lengths == 0] = 1
    points = shares(weights, costs.shape[1]) * costs / lengths
    to_best = np.linalg.norm(points - points.min(axis=0), axis=1)
    to_worst = np.linalg.norm(points - points.max(axis=0), axis=1)
    closeness = np.ones(len(points))  # stays 1 for an option at the ideal point
    np.divide(to_worst, to_best + to_worst, out=closeness, where=to_best > 0)
    table = table.assign(closeness=closeness)
    return table.sort_values("closeness", ascending=False, kind="stable")


def shares(weights: ArrayLike | None, n: int) -> np.ndarray:
    """`n` weights as shares that sum to 1. None means equal."""
    if weights is None:
        values = np.ones(n)
    else:
        values = pd.to_numeric(np.ravel(weights), errors="coerce").astype(float)
    are_n_numbers = len(values) == n and np.isfinite(values).all()
    if not are_n_numbers or values.min() < 0 or values.sum() == 0:
        raise InputError(
            f"weights={weights!r} is not allowed: "
            f"give {n} numbers, none negative and not all 0."
        )
    return values / values.sum()
