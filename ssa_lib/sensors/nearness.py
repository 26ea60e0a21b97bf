"""Settings of a plant's inputs that lie near the rows that it has really run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
)

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import find_column, split_numbers

Bounds = dict[Any, tuple[float, float]]  # by column; a category counts as its code

_FEW_VALUES = 12  # an input with no more may be a code, so it takes only those values
# Of real rows lie within reach of another. Well under 99%, so that a setting is still
# as near as 99% of them when the inputs are scaled in another way.
_NEAR_SHARE = 0.9
_MEASURED_ROWS = 2000  # enough to find that quantile
_APART = 1e6  # standard deviations between categories: further than any numbers


def _readings(column: pd.Series) -> pd.Series:
    """The column, with a gap for each infinity or stray text among numbers."""
    values, text = split_numbers(column)
    if column.dtype.kind == "f" or 0 < len(text) < np.isfinite(values).sum():
        return pd.Series(values, column.index)
    return column


class RealRows:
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


class Feasible:
    """The settings that lie within bounds, and within reach of a real row.

    Attributes:
        anchors: Real rows, each moved just into the bounds if that is within reach.
        slack: How much further each may move.
    """

    def __init__(self, real: RealRows, bounds: Bounds) -> None:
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
