"""Trade-offs: the options that nothing beats on every count, and a compromise among them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_choice


def _costs(
    table: pd.DataFrame, objectives: Sequence[Any] | None, maximize: Sequence[Any]
) -> np.ndarray:
    """The objectives as an array in which less is always better."""
    objectives = list(table.columns if objectives is None else objectives)
    maximize = [maximize] if isinstance(maximize, str) else maximize
    for name in objectives:
        require_choice("objective", name, table.columns)
    for name in maximize:
        require_choice("maximize", name, objectives)
    values = table[objectives].apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if not values.size or not np.isfinite(values).all():
        raise InputError(
            f"The objectives {objectives} are empty or have a gap: give each option a number for each."
        )
    return values * [-1 if name in maximize else 1 for name in objectives]


def pareto_front(
    options: Any, objectives: Sequence[Any] | None = None, maximize: Sequence[Any] = ()
) -> pd.DataFrame:
    """The options that no other dominates, each point once, in order of the first objective.

    Args:
        options: A table with a row an option, or an Optuna study, whose parameters become further columns.
        objectives: The columns to judge, all by default. For a study, names for its objectives.
        maximize: Those of them in which more is better. The rest are costs.

    Examples:
        >>> pareto_front([(1, 10), (1, 10), (2, 5), (3, 6)]).to_numpy().tolist()
        [[1, 10], [2, 5]]
    """
    if isinstance(options, optuna.Study):
        trials = options.get_trials(
            deepcopy=False, states=[optuna.trial.TrialState.COMPLETE]
        )
        objectives = objectives or [
            f"value_{i}" for i in range(len(options.directions))
        ]
        if len(objectives) != len(options.directions):
            raise InputError(
                f"objectives={objectives!r} does not fit the study: give {len(options.directions)} names."
            )
        maximize = [
            name
            for name, way in zip(objectives, options.directions, strict=True)
            if way.name == "MAXIMIZE"
        ]
        rows = [
            trial.params | dict(zip(objectives, trial.values, strict=True))
            for trial in trials
        ]
        options = pd.DataFrame(
            rows, pd.Index([trial.number for trial in trials], name="trial")
        )
    table = pd.DataFrame(options)
    costs = _costs(table, objectives, maximize)
    front: list[int] = []
    for row in np.lexsort(
        costs.T[::-1]
    ):  # in this order, only an earlier row can equal or dominate a later one
        if not (costs[front] <= costs[row]).all(axis=1).any():
            front.append(row)
    return table.iloc[front]


def topsis(
    options: Any,
    objectives: Sequence[Any] | None = None,
    maximize: Sequence[Any] = (),
    weights: ArrayLike | None = None,
) -> pd.DataFrame:
    """The table of options with their `closeness` to the ideal point, from 0 to 1, best first.

    `objectives` and `maximize` are as in `pareto_front`. `weights` has one number an objective, equal by default.

    Examples:
        >>> topsis([(0.020, 60), (0.025, 30), (0.040, 15), (0.080, 5)])["closeness"].round(4).to_dict()
        {2: 0.7524, 1: 0.664, 3: 0.5582, 0: 0.4418}
    """
    table = pd.DataFrame(options)
    costs = _costs(table, objectives, maximize)
    lengths = np.linalg.norm(costs, axis=0)
    points = shares(weights, costs.shape[1]) * costs / np.where(lengths, lengths, 1)
    to_best, to_worst = (
        np.linalg.norm(points - end, axis=1)
        for end in (points.min(axis=0), points.max(axis=0))
    )
    closeness = np.divide(
        to_worst, to_best + to_worst, out=np.ones(len(points)), where=to_best > 0
    )
    return table.assign(closeness=closeness).sort_values(
        "closeness", ascending=False, kind="stable"
    )


def shares(weights: ArrayLike | None, n: int) -> np.ndarray:
    """`n` weights as shares that sum to 1. None means equal."""
    values = (
        np.ones(n)
        if weights is None
        else pd.to_numeric(np.ravel(weights), errors="coerce").astype(float)
    )
    if len(values) != n or not (
        np.isfinite(values).all() and values.min() >= 0 and values.sum() > 0
    ):
        raise InputError(
            f"weights={weights!r} is not allowed: give {n} numbers, none negative and not all 0."
        )
    return values / values.sum()
