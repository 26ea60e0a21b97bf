"""Turning a fitted sensor round: which settings of its inputs give the best outputs?"""

from typing import Any

import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
)

from ssa_lib.errors import InputError
from ssa_lib.search.pareto import pareto_front, shares, topsis
from ssa_lib.search.tuning import tune
from ssa_lib.tables.columns import find_column, find_name

_FEW = 12  # an input with no more values than this may be a code, so it takes only those values


def _range(column: pd.Series) -> BaseDistribution:
    if column.dtype.kind in "iuf" and column.nunique() > _FEW:
        return FloatDistribution(column.min(), column.max())
    return CategoricalDistribution(column.drop_duplicates().tolist())


def settings_front(
    sensor: Any,
    table: pd.DataFrame,
    maximize: list[Any],
    minimize: list[Any],
    vary: list[Any],
    n_trials: int = 600,
    weights: Any = None,
) -> pd.DataFrame:
    """See `SoftSensor.settings_front`."""
    if sensor.lags or not maximize + minimize:
        raise InputError(
            "Settings cannot be searched: use a sensor without lags, and name what to maximize or minimize."
        )
    seen = pd.DataFrame(
        {label: table[find_column(table, label)] for label in sensor.inputs_}
    ).dropna()
    numbers = seen.select_dtypes("number").columns.tolist()
    goals = [
        find_name(sensor.targets_ + numbers, name, "target or numeric input")
        for name in maximize + minimize
    ]
    shares(weights, len(goals))
    labels = {
        str(label): label
        for label in (find_name(sensor.inputs_, name, "input") for name in vary)
    }
    middle = (
        seen.mode().iloc[0].to_dict()
        | seen[numbers].quantile(0.5, interpolation="lower").to_dict()
    )

    def outcomes(settings: list[dict[str, Any]]) -> pd.DataFrame:
        rows = pd.DataFrame(
            [
                middle | {labels[name]: value for name, value in params.items()}
                for params in settings
            ]
        )
        return rows.join(sensor.predict(rows)[sensor.targets_])

    signs = [-1] * len(maximize) + [1] * len(minimize)
    study = tune(
        lambda params: outcomes([params])[goals].to_numpy(float)[0] * signs,
        {name: _range(seen[label]) for name, label in labels.items()},
        n_trials,
        optimizer="nsga2",
        n_objectives=len(goals),
        seed=sensor.seed,
        progress=sensor.progress,
    )
    tried, more = (
        outcomes([trial.params for trial in study.trials]).rename_axis("trial"),
        goals[: len(maximize)],
    )
    return topsis(pareto_front(tried, goals, more), goals, more, weights)
