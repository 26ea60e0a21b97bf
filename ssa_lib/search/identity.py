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

# Under each name, the texts that a stored log may hold. A new log takes the first.
Identity = dict[str, list[str]]

_TABLES = (np.ndarray, pd.DataFrame, pd.Series)
_CHECKSUM_DIGITS = 12  # enough to tell tables apart, and few enough for a message


def identity(
    objective: Objective, space: Space, data: Mapping[str, Any] | None, **settings: Any
) -> Identity:
    """The data, parameters and settings of a search, each as text under its name."""
    if data is None:
        data = tables_used_by(objective)
    entries = {}
    for name, value in data.items():
        entries[f"data {name!r}"] = _fingerprints(value)
    for name, distribution in space.items():
        entries[f"parameter {name!r}"] = [repr(distribution)]
    for name, value in settings.items():
        entries[name] = [repr(value)]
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


def _in_microseconds(rows: pd.DataFrame) -> pd.DataFrame:
    """A copy with all its times and durations in that unit."""
    rows = rows.copy()
    if isinstance(rows.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        rows.index = rows.index.as_unit("us")
    for place, (_, column) in enumerate(rows.items()):
        if column.dtype.kind in "mM":
            rows.isetitem(place, column.dt.as_unit("us"))
    return rows


def _checksum(rows: pd.DataFrame) -> str:
    row_hashes = pd.util.hash_pandas_object(rows).to_numpy()
    return hashlib.sha256(row_hashes.tobytes()).hexdigest()[:_CHECKSUM_DIGITS]


def _fingerprints(value: Any) -> list[str]:
    """A table's first is the same on pandas 2 and 3, whose units of time differ.

    Its second, in the table's own units, is what a log of 0.1.0 holds.
    """
    if not isinstance(value, _TABLES):
        return [repr(value)]
    if isinstance(value, np.ndarray):
        rows = pd.DataFrame(np.atleast_2d(value).reshape(value.size, 1))
    else:
        rows = pd.DataFrame(value)
    checksums = map(_checksum, [_in_microseconds(rows), rows])
    return [
        f"a table of shape {value.shape} with checksum {each}" for each in checksums
    ]
