"""Named parameters as points of the unit cube, where the birds fly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    IntDistribution,
)

from ssa_lib.errors import InputError

Space = Mapping[str, BaseDistribution]


def check_space(space: Space, configurations: Sequence[Mapping[str, Any]] = ()) -> None:
    """Refuse a space that is not a dict of Optuna distributions, and configurations with names that it lacks."""
    example = "such as {'C': FloatDistribution(0.01, 100, log=True)}"
    if not isinstance(space, Mapping) or not space:
        raise InputError(
            f"space={space!r} is not allowed: give a dict of Optuna distributions, {example}."
        )
    for name, distribution in space.items():
        if not isinstance(distribution, BaseDistribution):
            raise InputError(
                f"space[{name!r}]={distribution!r} is not an Optuna distribution: use one {example}."
            )
    for params in configurations:
        if not isinstance(params, Mapping) or params.keys() - space.keys():
            raise InputError(
                f"{params!r} is not a configuration: give a dict with names from {list(space)}."
            )


def extremes(distribution: Any) -> Sequence[Any]:
    """The choices, or the two ends, of a distribution."""
    return getattr(distribution, "choices", None) or (
        distribution.low,
        distribution.high,
    )


class _Axis:
    """One parameter on [0, 1]. Each integer or category owns a whole cell, so the ends are not starved."""

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        numeric: Any = distribution
        self.choices = (
            len(distribution.choices)
            if isinstance(distribution, CategoricalDistribution)
            else 0
        )
        if self.choices:
            numeric = IntDistribution(0, self.choices - 1)
        self.low, self.high, self.step, self.log = (
            numeric.low,
            numeric.high,
            numeric.step or 0,
            numeric.log,
        )
        ends = np.array([self.low - self.step / 2, self.high + self.step / 2])
        self.start, self.end = np.log(ends) if self.log else ends

    def value(self, unit: Any) -> Any:
        value = self.start + unit * (self.end - self.start)
        value = np.exp(value) if self.log else value
        if self.step:
            value = (
                self.low + np.floor((value - self.low) / self.step + 0.5) * self.step
            )
        return np.minimum(np.maximum(value, self.low), self.high)

    def unit(self, value: Any) -> Any:
        return ((np.log(value) if self.log else value) - self.start) / (
            self.end - self.start or 1.0
        )


class Cube:
    """Translates between a space's parameters and the unit cube.

    Examples:
        >>> from optuna.distributions import FloatDistribution
        >>> Cube({"units": IntDistribution(1, 3), "rate": FloatDistribution(0, 2)}).decode([0.9, 0.25])
        {'units': 3, 'rate': 0.5}
    """

    def __init__(self, space: Space) -> None:
        check_space(space)
        self.space = dict(space)
        self._axes = {name: _Axis(distribution) for name, distribution in space.items()}
        self.categories = np.array([axis.choices for axis in self._axes.values()])

    def decode(self, point: Any) -> dict[str, Any]:
        """The parameters at one point."""
        return {
            name: axis.distribution.to_external_repr(float(axis.value(unit)))
            for (name, axis), unit in zip(self._axes.items(), point, strict=True)
        }

    def encode(self, params: Mapping[str, Any]) -> np.ndarray:
        """The point of one set of parameters."""
        axes = self._axes.items()
        return np.array(
            [
                axis.unit(axis.distribution.to_internal_repr(params[name]))
                for name, axis in axes
            ]
        )

    def snap(self, points: np.ndarray) -> np.ndarray:
        """Move each row to the point of the parameters that it decodes to."""
        points = points.copy()
        for column, axis in enumerate(self._axes.values()):
            if axis.step:
                points[:, column] = axis.unit(axis.value(points[:, column]))
        return points
