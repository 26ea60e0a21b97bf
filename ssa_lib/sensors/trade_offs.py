"""Turning a fitted sensor round: which settings of its inputs give the best outputs?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
)

from ssa_lib.errors import InputError
from ssa_lib.search.pareto import pareto_front, shares, topsis
from ssa_lib.search.tuning import tune
from ssa_lib.tables.columns import find_column, find_name

_FEW_VALUES = 12  # an input with no more may be a code, so it takes only those values
_WORST = 1e30  # for flagged settings; infinity would count as a failed trial


def _range(column: pd.Series) -> BaseDistribution:
    if column.dtype.kind in "iuf" and column.nunique() > _FEW_VALUES:
        return FloatDistribution(column.min(), column.max())
    return CategoricalDistribution(column.drop_duplicates().tolist())


@dataclass
class Plant:
    """A sensor, seen as a function from the settings of its inputs to its targets."""

    predict: Callable[[pd.DataFrame], pd.DataFrame]
    inputs: list[Any]
    targets: list[Any]
    seed: int
    progress: bool

    def front(
        self,
        table: pd.DataFrame,
        maximize: list[Any],
        minimize: list[Any],
        vary: list[Any],
        n_trials: int,
        weights: ArrayLike | None,
    ) -> pd.DataFrame:
        """See `SoftSensor.settings_front`."""
        columns = {label: table[find_column(table, label)] for label in self.inputs}
        seen = pd.DataFrame(columns).dropna()
        numbers = seen.select_dtypes("number").columns.tolist()
        goals = [
            find_name(self.targets + numbers, name, "target or numeric input")
            for name in maximize + minimize
        ]
        shares(weights, len(goals))  # refuses bad weights before the search
        varied = [find_name(self.inputs, name, "input") for name in vary]
        labels = {str(label): label for label in varied}  # Optuna wants text
        commonest = seen.mode().iloc[0].to_dict()
        medians = seen[numbers].quantile(0.5, interpolation="lower").to_dict()

        def outcomes(configurations: list[dict[str, Any]]) -> pd.DataFrame:
            """The settings that the sensor does not flag, with their estimates."""
            lines = []
            for params in configurations:
                chosen = {labels[name]: value for name, value in params.items()}
                lines.append(commonest | medians | chosen)
            rows = pd.DataFrame(lines)
            estimates = self.predict(rows)
            flags = estimates.iloc[:, -1]
            return rows.join(estimates[self.targets])[flags == ""]

        signs = [-1] * len(maximize) + [1] * len(minimize)

        def objective(params: dict[str, Any]) -> np.ndarray:
            values = outcomes([params])[goals].to_numpy(float)
            return values[0] * signs if len(values) else np.full(len(goals), _WORST)

        study = tune(
            objective,
            {name: _range(seen[label]) for name, label in labels.items()},
            n_trials,
            optimizer="nsga2",
            n_objectives=len(goals),
            seed=self.seed,
            progress=self.progress,
        )
        # Among many inputs, a search may never hit a combination that was seen.
        real = seen.sample(min(n_trials, len(seen)), random_state=self.seed)
        used = real[list(labels.values())].rename(columns=str).drop_duplicates()
        searched = [trial.params for trial in study.trials]
        tried = outcomes(searched + used.to_dict("records")).rename_axis("trial")
        if tried.empty:
            raise InputError(
                f"No setting of {varied} is like the training rows while the other "
                "inputs keep their middle values: vary those that move with them too."
            )
        more_is_better = goals[: len(maximize)]
        front = pareto_front(tried, goals, more_is_better)
        return topsis(front, goals, more_is_better, weights)
