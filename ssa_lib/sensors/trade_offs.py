"""Turning a fitted sensor round: which settings of its inputs give the best outputs?"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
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
from ssa_lib.tables.columns import bare_name, find_column, find_name, split_numbers
from ssa_lib.tables.labels import label_of

Bounds = dict[Any, tuple[float, float]]  # by column; a category counts as its code

_FEW_VALUES = 12  # an input with no more may be a code, so it takes only those values
_WORST = 1e30  # for settings that are left out; infinity would count as a failed trial
# Of real rows lie within reach of another. Well under 99%, so that a setting is still
# as near as 99% of them when the inputs are scaled in another way.
_NEAR_SHARE = 0.9
_MEASURED_ROWS = 2000  # enough to find that quantile
_APART = 1e6  # standard deviations between categories: further than any numbers
_REAL_STARTS = 15  # half of NSGA-II's first generation; the rest are random


def _readings(column: pd.Series) -> pd.Series:
    """The column, with a gap for each infinity or stray text among numbers."""
    values, text = split_numbers(column)
    if column.dtype.kind == "f" or 0 < len(text) < np.isfinite(values).sum():
        return pd.Series(values, column.index)
    return column


class _RealRows:
    """A table's complete rows of inputs as points, and how near they lie together.

    Attributes:
        values: For each category or input with few values, those that it takes.
        points: The rows as floats, with each category as its place in `values`.
        spread: What a difference in each input is divided by, to give a distance.
        reach: The furthest that a setting may lie from a real row.
    """

    def __init__(self, table: pd.DataFrame, inputs: list[Any]) -> None:
        columns = {each: _readings(table[find_column(table, each)]) for each in inputs}
        seen = pd.DataFrame(columns).dropna().reset_index(drop=True)
        if seen.empty:
            raise InputError(
                f"No row of the table has all of {inputs}: give complete rows."
            )
        self.inputs = inputs
        self.numbers = seen.select_dtypes("number").columns.tolist()
        self.values: dict[Any, pd.Index] = {}
        for label in inputs:
            if label not in self.numbers:
                seen[label], self.values[label] = pd.factorize(seen[label])
            elif seen[label].nunique() <= _FEW_VALUES:
                self.values[label] = pd.Index(seen[label].unique())
        self.points = seen.to_numpy(float)
        self.is_number = np.array([label in self.numbers for label in inputs])
        self.is_discrete = np.array([label in self.values for label in inputs])
        varies = np.ptp(self.points, axis=0) > 0
        deviations = np.where(varies, self.points.std(axis=0), 1)
        self.spread = np.where(self.is_number, deviations, 1 / _APART)
        self.reach = self._usual_distance()

    def _usual_distance(self) -> float:
        """From a real row to the nearest other one of the same categories."""
        from scipy.spatial import KDTree

        scaled = self.points / self.spread
        measured = np.random.default_rng(0).permutation(scaled)[:_MEASURED_ROWS]
        distances = KDTree(scaled).query(measured, k=2)[0][:, 1]  # the first is itself
        distances = distances[distances < _APART / 2]
        return float(np.quantile(distances, _NEAR_SHARE)) if len(distances) else 0

    def distances(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.linalg.norm((points - others) / self.spread, axis=-1)

    def as_table(self, points: np.ndarray) -> pd.DataFrame:
        columns = {}
        for label, column in zip(self.inputs, points.T, strict=True):
            is_code = label not in self.numbers
            columns[label] = (
                self.values[label][column.astype(int)] if is_code else column
            )
        return pd.DataFrame(columns)

    def most_central(self, points: np.ndarray, labels: list[Any]) -> pd.Series:
        """These inputs of the point in which they are nearest to their middle values.

        Any category but the commonest counts as one standard deviation.
        """
        medians = np.quantile(self.points, 0.5, axis=0, method="lower")
        commonest = pd.DataFrame(self.points).mode().iloc[0].to_numpy()
        standardised = (points - medians) / self.spread
        offsets = np.where(self.is_number, standardised, points != commonest)
        counted = [label in labels for label in self.inputs]
        nearest = np.linalg.norm(offsets[:, counted], axis=1).argmin()
        return pd.Series(points[nearest], self.inputs)[counted]


class _Feasible:
    """The settings that lie within bounds, and within reach of a real row.

    Attributes:
        anchors: Real rows, each moved just into the bounds if that is within reach.
        slack: How much further each may move.
    """

    def __init__(self, real: _RealRows, bounds: Bounds) -> None:
        limits = [bounds.get(label, (-np.inf, np.inf)) for label in real.inputs]
        moved = real.points.clip(*np.transpose(limits))
        slack = real.reach - real.distances(moved, real.points)
        same_codes = (moved == real.points)[:, real.is_discrete].all(axis=1)
        near = same_codes & (slack >= 0)
        self.real = real
        self.anchors = moved[near]
        self.slack = slack[near]

    def space(self) -> dict[str, BaseDistribution]:
        """The box round the anchors. Optuna wants text for names."""
        space: dict[str, BaseDistribution] = {}
        for label, column in zip(self.real.inputs, self.anchors.T, strict=True):
            if label in self.real.values:
                space[str(label)] = CategoricalDistribution(np.unique(column).tolist())
            else:
                space[str(label)] = FloatDistribution(column.min(), column.max())
        return space

    def pull(self, params: Mapping[str, Any]) -> np.ndarray:
        """A point of the box, moved towards the nearest anchor until it is near."""
        point = np.array([params[str(label)] for label in self.real.inputs])
        nearest = self.real.distances(self.anchors, point).argmin()
        anchor = self.anchors[nearest]
        point = np.where(self.real.is_discrete, anchor, point)
        distance = self.real.distances(anchor, point)
        if distance <= self.slack[nearest]:
            return point
        return anchor + (point - anchor) * self.slack[nearest] / distance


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
        real = _RealRows(table, self.inputs)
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

        feasible = _Feasible(real, bounds)
        known = outcomes(feasible.anchors)
        if known.empty:
            raise _unmet(constraints, any_near=len(feasible.anchors) > 0)
        held = [label for label in self.inputs if label not in varied]
        if held:
            centre = real.most_central(feasible.anchors[known.index], held)
            bounds |= {label: (value, value) for label, value in centre.items()}
            feasible = _Feasible(real, bounds)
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

    def _bounds(self, constraints: Mapping[Any, Any], real: _RealRows) -> Bounds:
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
