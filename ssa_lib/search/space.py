"""Named parameters as points of the unit cube, where the birds fly."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ssa_lib.errors import InputError

Space = Mapping[str, BaseDistribution]
_Numeric = FloatDistribution | IntDistribution


def check_space(space: Space, configurations: Sequence[Mapping[str, Any]] = ()) -> None:
    """Refuse anything but a dict of distributions, and configurations outside it."""
    example = "such as {'C': FloatDistribution(0.01, 100, log=True)}"
    if not isinstance(space, Mapping) or not space:
        raise InputError(
            f"space={space!r} is not allowed: "
            f"give a dict of Optuna distributions, {example}."
        )
    for name, distribution in space.items():
        if not isinstance(distribution, BaseDistribution):
            raise InputError(
                f"space[{name!r}]={distribution!r} is not an Optuna distribution: "
                f"use one {example}."
            )
    for params in configurations:
        if not isinstance(params, Mapping) or params.keys() - space.keys():
            raise InputError(
                f"{params!r} is not a configuration: "
                f"give a dict with names from {list(space)}."
            )


def extremes(distribution: BaseDistribution) -> Sequence[Any]:
    """The choices, or the two ends, of a distribution."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices
    numeric = cast(_Numeric, distribution)
    return numeric.low, numeric.high


class _Axis:
    """One parameter on [0, 1].

    Each integer or category owns a whole cell, so the ends are not starved.
    """

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        self.n_choices = 0
        numeric = cast(_Numeric, distribution)
        if isinstance(distribution, CategoricalDistribution):
            self.n_choices = len(distribution.choices)
            numeric = IntDistribution(0, self.n_choices - 1)
        self.low = numeric.low
        self.high = numeric.high
        self.step = numeric.step or 0
        self.log = numeric.log
        ends = np.array([self.low - self.step / 2, self.high + self.step / 2])
        self.start, self.end = np.log(ends) if self.log else ends

    def value(self, unit: Any) -> Any:
        """The parameter's value at a coordinate, or at each of an array of them."""
        value = self.start + unit * (self.end - self.start)
        if self.log:
            value = np.exp(value)
        if self.step:
            n_steps = np.floor((value - self.low) / self.step + 0.5)
            value = self.low + n_steps * self.step
        return np.minimum(np.maximum(value, self.low), self.high)

    def unit(self, value: Any) -> Any:
        """The coordinate of a value, or of each of an array of them."""
        if self.log:
            value = np.log(value)
        width = self.end - self.start
        return (value - self.start) / (width or 1.0)


class Cube:
    """Translates between a space's parameters and the unit cube.

    Examples:
        >>> space = {"units": IntDistribution(1, 3), "rate": FloatDistribution(0, 2)}
        >>> Cube(space).decode([0.9, 0.25])
        {'units': 3, 'rate': 0.5}
    """

    def __init__(self, space: Space) -> None:
        check_space(space)
        self.space = dict(space)
        self._axes = {name: _Axis(distribution) for name, distribution in space.items()}
        self.categories = np.array([axis.n_choices for axis in self._axes.values()])

    def decode(self, point: Sequence[float] | np.ndarray) -> dict[str, Any]:
        """The parameters at one point."""
        params = {}
        for (name, axis), unit in zip(self._axes.items(), point, strict=True):
            value = float(axis.value(unit))
            params[name] = axis.distribution.to_external_repr(value)
        return params

    def encode(self, params: Mapping[str, Any]) -> np.ndarray:
        """The point of one set of parameters."""
        point = []
        for name, axis in self._axes.items():
            value = axis.distribution.to_internal_repr(params[name])
            point.append(axis.unit(value))
        return np.array(point)

    def snap(self, points: np.ndarray) -> np.ndarray:
        """Move each row to the point of the parameters that it decodes to."""
        points = points.copy()
        for column, axis in enumerate(self._axes.values()):
            if axis.step:
                points[:, column] = axis.unit(axis.value(points[:, column]))
        return points
