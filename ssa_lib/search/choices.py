"""Stand-ins for categorical choices, such as tuples, that Optuna does not support.

Its database holds choices as JSON, which turns a tuple into a list and knows no NumPy
numbers. Its NSGA-II takes a tuple for a row of an array. So each gets a space of
stand-ins, and a choice is found again by its position.
"""

import copy
import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial

from ssa_lib.errors import InputError
from ssa_lib.search.space import Space

_PLAIN = (type(None), bool, int, float, str)  # the choices that Optuna supports


@contextmanager
def any_choices() -> Iterator[None]:
    """Silence Optuna's warning that such choices may not survive storage."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Choices for a categorical distribution")
        yield


def as_json(value: Any) -> Any:
    """A value as the database gives it back. TypeError if it cannot go in."""
    return json.loads(json.dumps(value, default=_python_number))


def _python_number(value: object) -> Any:
    if isinstance(value, np.number | np.bool_):
        return value.item()
    raise TypeError(f"a {type(value).__name__} is not JSON")


def numbered_space(space: Space) -> Space:
    """The space with positions for choices that are not plain, or else itself."""
    numbered = {}
    for name, distribution in space.items():
        if not isinstance(distribution, CategoricalDistribution):
            continue
        choices = distribution.choices
        if not all(isinstance(choice, _PLAIN) for choice in choices):
            positions = [distribution.to_internal_repr(choice) for choice in choices]
            numbered[name] = CategoricalDistribution(positions)
    return {**space, **numbered} if numbered else space


def storable_space(space: Space) -> Space:
    """The space with every choice in its JSON form. One that has none is refused."""
    storable = dict(space)
    for name, distribution in space.items():
        if isinstance(distribution, CategoricalDistribution):
            storable[name] = _storable_choices(name, distribution)
    return storable


def _storable_choices(
    name: str, distribution: CategoricalDistribution
) -> CategoricalDistribution:
    try:
        forms = as_json(distribution.choices)
    except TypeError as error:
        raise InputError(
            f"space[{name!r}] has a choice that cannot be stored ({error}): give "
            "numbers, strings or tuples of them, and look it up in the objective."
        ) from error
    with any_choices():
        storable = CategoricalDistribution(forms)
    for choice, form in zip(distribution.choices, forms, strict=True):
        if storable.to_internal_repr(form) != distribution.to_internal_repr(choice):
            raise InputError(
                f"space[{name!r}] has two choices that are both stored as {form!r}: "
                "leave one out."
            )
    return storable


def translate_params(
    params: Mapping[str, Any], source: Space, target: Space
) -> dict[str, Any]:
    """Parameters of `source`, with the choices at the same positions in `target`."""
    translated = dict(params)
    for name, value in params.items():
        distribution = source[name]
        is_categorical = isinstance(distribution, CategoricalDistribution)
        if is_categorical and distribution is not target[name]:
            position = distribution.to_internal_repr(value)
            translated[name] = target[name].to_external_repr(position)
    return translated


def translate(trial: FrozenTrial, space: Space) -> FrozenTrial:
    """A copy of the trial, with the choices at the same positions in `space`."""
    translated = copy.copy(trial)
    translated.params = translate_params(trial.params, trial.distributions, space)
    translated.distributions = {name: space[name] for name in trial.distributions}
    return translated
