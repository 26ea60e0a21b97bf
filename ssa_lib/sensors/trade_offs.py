"""Turning a fitted sensor round: which settings of its inputs give the best outputs?"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError
from ssa_lib.search.pareto import pareto_front, shares, topsis
from ssa_lib.search.tuning import tune
from ssa_lib.sensors.nearness import Bounds, Feasible, RealRows
from ssa_lib.tables.columns import bare_name, find_column, find_name, split_numbers
from ssa_lib.tables.labels import label_of

_WORST = 1e30  # for settings that are left out; infinity would count as a failed trial
_REAL_STARTS = 15  # half of NSGA-II's first generation; the rest are random


def _pair(label: Any, constraint: Any) -> tuple[float, float]:
    """The bounds of a constraint on a number."""
    is_pair = isinstance(constraint, tuple | list) and len(constraint) == 2
    low, high = constraint if is_pair else (constraint, constraint)
    low = -np.inf if low is None else low
    high = np.inf if high is None else high
    if not (isinstance(low, Real) and isinstance(high, Real) and low <= high):
        raise InputError(
            f"The constraint {constraint!r} on {label!r} is not allowed: give numbers "
            "as (low, high), with None for no limit, or one that holds an input."
        )
    return float(low), float(high)


def _code(label: Any, constraint: Any, categories: pd.Index) -> int:
    names = [label_of(category) for category in categories]
    if isinstance(constraint, tuple | list) or label_of(constraint) not in names:
        raise InputError(
            f"The constraint {constraint!r} on {label!r} is not one of its categories: "
            f"give one of {names}."
        )
    return names.index(label_of(constraint))


@dataclass
class Plant:
    """A sensor, seen as a function from the settings of its inputs to its targets.

    `predict` keeps no state, and the last column that it gives is the flag.
    """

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
        constraints: Mapping[Any, Any],
        n_trials: int,
        weights: ArrayLike | None,
    ) -> pd.DataFrame:
        """See `SoftSensor.settings_front`."""
        real = RealRows(table, self.inputs)
        goals = [
            find_name(self.targets + real.numbers, name, "target or numeric input")
            for name in maximize + minimize
        ]
        more_is_better = goals[: len(maximize)]
        signs = [-1] * len(maximize) + [1] * len(minimize)
        shares(weights, len(goals))  # refuses bad weights before the search
        varied = [find_name(self.inputs, name, "input") for name in vary]
        bounds = self._bounds(constraints, real)
        bounds |= self._within_seen(bounds, table)

        def outcomes(points: np.ndarray) -> pd.DataFrame:
            return self._outcomes(real.as_table(points), bounds)

        feasible = Feasible(real, bounds)
        known = outcomes(feasible.anchors)
        if known.empty:
            raise _unmet(constraints, any_near=len(feasible.anchors) > 0)
        held = [label for label in self.inputs if label not in varied]
        if held:
            centre = real.most_central(feasible.anchors[known.index], held)
            bounds |= {label: (value, value) for label, value in centre.items()}
            feasible = Feasible(real, bounds)
            known = outcomes(feasible.anchors)
        known = pareto_front(known, goals, more_is_better)

        def objective(params: dict[str, Any]) -> np.ndarray:
            values = outcomes(feasible.pull(params)[None])[goals].to_numpy(float)
            return values[0] * signs if len(values) else np.full(len(goals), _WORST)

        space = feasible.space()
        starts = known.sample(min(_REAL_STARTS, len(known)), random_state=self.seed)
        first = pd.DataFrame(feasible.anchors[starts.index], columns=list(space))
        study = tune(
            objective,
            space,
            n_trials,
            optimizer="nsga2",
            first=first.to_dict("records"),
            n_objectives=len(goals),
            seed=self.seed,
            progress=self.progress,
        )
        searched = [feasible.pull(trial.params) for trial in study.trials]
        tried = outcomes(np.vstack([*searched, feasible.anchors[known.index]]))
        front = pareto_front(tried.rename_axis("trial"), goals, more_is_better)
        return topsis(front, goals, more_is_better, weights)

    def _bounds(self, constraints: Mapping[Any, Any], real: RealRows) -> Bounds:
        if not isinstance(constraints, Mapping):
            raise InputError(
                f"constraints={constraints!r} is not allowed: "
                "give a dict, such as {'waste': (None, 60), 'line': 'east'}."
            )
        bounds: Bounds = {}
        for name, constraint in constraints.items():
            label = find_name(self.targets + self.inputs, name, "target or input")
            if label in self.targets + real.numbers:
                low, high = _pair(label, constraint)
            else:
                low = high = _code(label, constraint, real.values[label])
            if label in self.targets and low == high:
                raise InputError(
                    f"The target {label!r} cannot be held at exactly {low:g}: "
                    "give it a range, as (low, high)."
                )
            bounds[label] = (low, high)
        return bounds

    def _within_seen(self, bounds: Bounds, table: pd.DataFrame) -> Bounds:
        """The targets' bounds, narrowed to the range that each has in the table."""
        present = set(map(bare_name, table.columns))
        narrowed: Bounds = {}
        for label in self.targets:
            if bare_name(label) not in present:
                continue
            seen = pd.Series(split_numbers(table[find_column(table, label)])[0])
            low, high = bounds.get(label, (-np.inf, np.inf))
            if low > seen.max() or high < seen.min():
                raise InputError(
                    f"The constraint ({low:g}, {high:g}) on {label!r} cannot be met: "
                    f"the table has only {seen.min():g} to {seen.max():g}, so widen it."
                )
            narrowed[label] = (np.fmax(low, seen.min()), np.fmin(high, seen.max()))
        return narrowed

    def _outcomes(self, settings: pd.DataFrame, bounds: Bounds) -> pd.DataFrame:
        """The settings with their estimates, unless flagged or out of bounds."""
        if settings.empty:
            return settings
        estimates = self.predict(settings)
        allowed = (estimates.iloc[:, -1] == "").to_numpy()
        for label in self.targets:
            low, high = bounds.get(label, (-np.inf, np.inf))
            values = estimates[label].to_numpy()
            allowed = allowed & (low <= values) & (values <= high)
            settings[label] = values
        return settings[allowed]


def _unmet(constraints: Mapping[Any, Any], any_near: bool) -> InputError:
    if not any_near:
        return InputError(
            f"No setting of the inputs that meets {constraints} lies near a row of "
            "the table: widen the constraints, or give rows from such operation."
        )
    return InputError(
        "No setting of the inputs in the table has estimates that are unflagged, "
        f"within its range and within constraints={constraints}: "
        "widen any constraints, or give rows like those that the sensor was fitted on."
    )
