"""A search space: the defaults, with a user's changes, checked before any training."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ssa_lib.errors import InputError, require_choice, require_count, require_share
from ssa_lib.models.family import Params, Space
from ssa_lib.search.space import Cube, extremes

_PLAIN_VALUES = (str, bool, int, float, np.generic, type(None))


def fixed_at(value: Any) -> CategoricalDistribution:
    """The distribution of a parameter that is not searched."""
    return CategoricalDistribution([value])


def with_changes(
    defaults: Space,
    changes: Mapping[str, Any] | None,
    accepts: Callable[[str], bool],
    choices: Mapping[str, Collection[Any]] | None = None,
) -> dict[str, BaseDistribution]:
    """The `defaults`, with the user's distributions or fixed values in their place.

    Args:
        defaults: Each also says what kind of value its parameter takes.
        changes: The user's `space`.
        accepts: Whether the model has a parameter that is not among the defaults.
        choices: Every allowed value of the parameters that try only some by default.
    """
    if not isinstance(changes, Mapping | None):
        raise InputError(
            f"space={changes!r} is not allowed: give a dict of Optuna distributions "
            "or fixed values, by name."
        )
    space = dict(defaults)
    for name, change in (changes or {}).items():
        if name not in defaults and not accepts(name):
            own = "".join(f"{known!r}, " for known in defaults)
            raise InputError(
                f"In space, {name!r} is not known: choose from {own}"
                "or any parameter in a regressor's get_params()."
            )
        # For one of our own parameters, a tuple can only be meant as a range.
        own_tuple = isinstance(change, tuple) and name not in defaults
        if not (own_tuple or isinstance(change, (BaseDistribution, *_PLAIN_VALUES))):
            raise InputError(
                f"space[{name!r}]={change!r} is not allowed: "
                "give one value or an Optuna distribution."
            )
        if not isinstance(change, BaseDistribution):
            change = fixed_at(change)
        space[name] = change
        for value in extremes(space[name]):
            if choices and name in choices:
                require_choice(name, value, choices[name])
            else:
                _check_value(name, value, defaults.get(name))
    return space


def _check_value(name: str, value: Any, default: BaseDistribution | None) -> None:
    """Refuse a value of another kind than its default range holds."""
    if name == "layers" and default is not None:  # one by default, but any count
        require_count(name, value)
    elif isinstance(default, CategoricalDistribution):
        require_choice(name, value, default.choices)
    elif isinstance(default, IntDistribution):
        require_count(name, value, least=min(1, default.low))
    elif isinstance(default, FloatDistribution):
        _check_number(name, value, default)
    else:
        parts = value if isinstance(value, tuple) else [value]
        if not all(isinstance(part, _PLAIN_VALUES) for part in parts):
            raise InputError(
                f"{name}={value!r} cannot be logged or saved: "
                "a choice must be a number, a text, None, or a tuple of those."
            )


def _check_number(name: str, value: Any, default: FloatDistribution) -> None:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name}={value!r} is not allowed: give a number.")
    if default.log and value <= 0:
        raise InputError(f"{name}={value!r} is not allowed: give a number above 0.")
    if not default.log and 0 <= default.low <= default.high <= 1:
        require_share(name, value)


def untuned(space: Space, usual: Params) -> Params:
    """The `usual` values, moved into `space`. Where there is none, its middle."""
    params = Cube(space).decode([0.5] * len(space)) if space else {}
    for name in space.keys() & usual.keys():
        value = usual[name]
        ends = extremes(space[name])
        if isinstance(space[name], CategoricalDistribution):
            value = value if value in ends else ends[0]
        # A forest's max_depth=None or max_features=1.0 is not a place in a range.
        elif isinstance(value, int | type(ends[0])):
            value = min(max(value, ends[0]), ends[1])
        params[name] = value
    return params
