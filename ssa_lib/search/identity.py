"""What a resumed search must share with the stored one.

Stored logs hold these names and values, so a change to either stops them resuming.
"""

import functools
import hashlib
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.search.attempt import Objective
from ssa_lib.search.space import Space

_TABLES = (np.ndarray, pd.DataFrame, pd.Series)
_CHECKSUM_DIGITS = 12  # enough to tell tables apart, and few enough for a message


def identity(
    objective: Objective, space: Space, data: Mapping[str, Any] | None, **settings: Any
) -> dict[str, str]:
    """The data, parameters and settings of a search, each as text under its name."""
    if data is None:
        data = tables_used_by(objective)
    entries = {}
    for name, value in data.items():
        entries[f"data {name!r}"] = _fingerprint(value)
    for name, distribution in space.items():
        entries[f"parameter {name!r}"] = repr(distribution)
    for name, value in settings.items():
        entries[name] = repr(value)
    return entries


def tables_used_by(objective: Any, seen: tuple[Any, ...] = ()) -> dict[str, Any]:
    """The tables that an objective names, itself or through its module's functions."""
    named = _values_named_by(objective)
    if isinstance(objective, functools.partial):
        objective = objective.func
    elif inspect.isfunction(objective):
        seen = (*seen, objective)
    found = {name: value for name, value in named.items() if isinstance(value, _TABLES)}
    for function in filter(inspect.isfunction, named.values()):
        if function.__module__ == objective.__module__ and function not in seen:
            found |= tables_used_by(function, seen)
    return found


def _values_named_by(objective: Any) -> Mapping[str, Any]:
    """A partial's arguments, a function's outer variables or an object's attributes."""
    if isinstance(objective, functools.partial):
        arguments = {f"argument {i}": arg for i, arg in enumerate(objective.args, 1)}
        return arguments | objective.keywords | {"function": objective.func}
    if inspect.isfunction(objective):
        scope = inspect.getclosurevars(objective)
        parameters = inspect.signature(objective).parameters
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        return {**scope.globals, **scope.nonlocals, **defaults}
    owner = getattr(objective, "__self__", objective)
    return getattr(owner, "__dict__", {})


def _fingerprint(value: Any) -> str:
    if not isinstance(value, _TABLES):
        return repr(value)
    if isinstance(value, np.ndarray):
        rows = pd.DataFrame(np.atleast_2d(value).reshape(value.size, 1))
    else:
        rows = pd.DataFrame(value)
    row_hashes = pd.util.hash_pandas_object(rows).to_numpy()
    checksum = hashlib.sha256(row_hashes.tobytes()).hexdigest()[:_CHECKSUM_DIGITS]
    return f"a table of shape {value.shape} with checksum {checksum}"
