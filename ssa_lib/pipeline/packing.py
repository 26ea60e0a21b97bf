"""Nested values as JSON, with their arrays and foreign models in files beside it.

Every container becomes an object with one key, which names its type. Nothing is
pickled.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    distribution_to_json,
    json_to_distribution,
)
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.errors import InputError
from ssa_lib.pipeline import foreign
from ssa_lib.search.log import new_study
from ssa_lib.tables.zones import zone_name

_ARRAYS = "arrays.npz"
_TRIAL_FIELDS = (
    "values",
    "params",
    "distributions",
    "user_attrs",
    "intermediate_values",
)


@dataclass(frozen=True, repr=False)
class UnsavedFunction:
    """Stands for a builder after loading: predicting does not need it."""

    __name__: str

    def __repr__(self) -> str:
        return f"<function {self.__name__}, not saved>"

    def __call__(self, *arguments: Any) -> Any:
        raise InputError(
            f"A saved model does not hold its builder, {self.__name__!r}: to train "
            f"again, open it with load(folder, trusted=[{self.__name__}])."
        )


class Packer:
    """Writes one value's arrays and models to `folder`, and returns the rest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arrays: dict[str, Any] = {}
        self._n_files = 0

    def write(self, value: Any) -> Any:
        packed = self._pack(value)
        np.savez(self._folder / _ARRAYS, **self._arrays)
        return packed

    def _tagged(self, kind: str, *parts: Any) -> dict[str, list[Any]]:
        return {kind: [self._pack(part) for part in parts]}

    def _new_file(self, stem: str, suffix: str) -> Path:
        self._n_files += 1
        return self._folder / f"{stem}-{self._n_files}.{suffix}"

    def _pack(self, value: Any) -> Any:
        tagged = self._tagged
        match value:
            case np.datetime64():
                return str(value)
            case np.generic():
                return value.item()
            case None | str() | int() | float():
                return value
            case os.PathLike():
                return os.fspath(value)
            case np.ndarray() if value.dtype != object:
                name = f"array_{len(self._arrays)}"
                self._arrays[name] = value
                return tagged("array", name)
            case dict():
                return tagged("dict", list(value), list(value.values()))
            case tuple():
                return tagged("tuple", *value)
            case list() | np.ndarray() | set() | range():
                return tagged("list", *value)
            case pd.DataFrame():
                columns = [_index(column) for _, column in value.items()]
                return tagged("frame", value.index, value.columns, columns)
            case pd.Series():
                return tagged("series", _index(value), value.index, value.name)
            case pd.MultiIndex():
                levels = map(value.get_level_values, range(value.nlevels))
                return tagged("levels", *levels)
            case pd.DatetimeIndex() if value.tz is not None:
                return tagged("zoned", value.tz_convert(None), zone_name(value.tz))
            case pd.Index():
                return tagged("index", value.to_numpy(), value.name)
            case pd.Timestamp():
                return tagged("time", pd.Index([value]))
            case date() | time():  # as arguments, their text means the same
                return value.isoformat()
            case optuna.Study():
                return tagged("study", len(value.directions), value.trials)
            case FrozenTrial():
                moments = (value.datetime_start, value.datetime_complete)
                times = [(moment or datetime.min).isoformat() for moment in moments]
                fields = {name: getattr(value, name) for name in _TRIAL_FIELDS}
                return tagged("trial", value.state.name, times, fields)
            case CategoricalDistribution():
                return tagged("choices", *value.choices)
            case BaseDistribution():
                return tagged("distribution", distribution_to_json(value))
        return self._pack_foreign(value)

    def _pack_foreign(self, value: Any) -> Any:
        keras = sys.modules.get("keras")  # if it was never imported, this is not one
        if keras and isinstance(value, keras.Model):
            file = self._new_file("network", "keras")
            foreign.save_network(value, file)
            return self._tagged("network", file.name)
        if hasattr(value, "get_params"):
            file = self._new_file("regressor", "skops")
            foreign.save_regressor(value, file)
            return self._tagged("regressor", file.name)
        if callable(value):
            return self._tagged("function", foreign.name_of(value))
        raise InputError(
            f"{value!r} cannot be saved: use text, numbers, lists or arrays for it."
        )


def _index(values: Any, name: Any = None) -> pd.Index:
    """Values that are tuples, such as a network's layer sizes, stay tuples."""
    return pd.Index(values, name=name, tupleize_cols=False)


def _frame(index: pd.Index, names: pd.Index, columns: list[pd.Index]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)


def _study(n_objectives: int, trials: list[FrozenTrial]) -> optuna.Study:
    study = new_study(n_objectives)
    study.add_trials(trials)
    return study


def _trial(state: str, times: list[str], fields: dict[str, Any]) -> FrozenTrial:
    trial = optuna.trial.create_trial(state=TrialState[state], **fields)
    trial.datetime_start, trial.datetime_complete = map(datetime.fromisoformat, times)
    return trial


_MAKERS: dict[str, Callable[..., Any]] = {
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "frame": _frame,
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "zoned": lambda index, zone: index.tz_localize("UTC").tz_convert(zone),
    "index": _index,
    "time": lambda index: index[0],
    "study": _study,
    "trial": _trial,
    "choices": lambda *choices: CategoricalDistribution(choices),
    "distribution": json_to_distribution,
}


class Unpacker:
    """The reverse of `Packer`. `trusted` is the user's own classes and functions."""

    def __init__(self, folder: Path, trusted: list[Callable[..., Any]]) -> None:
        self._folder = folder
        self._trusted = trusted

    def read(self, packed: Any) -> Any:
        with np.load(self._folder / _ARRAYS, allow_pickle=False) as arrays:
            self._makers = _MAKERS | {
                "array": arrays.__getitem__,
                "network": self._network,
                "regressor": self._regressor,
                "function": self._function,
            }
            return self._unpack(packed)

    def _unpack(self, packed: Any) -> Any:
        if not isinstance(packed, dict):
            return packed
        ((kind, parts),) = packed.items()
        return self._makers[kind](*map(self._unpack, parts))

    def _file(self, name: str) -> Path:
        return self._folder / Path(name).name

    def _network(self, name: str) -> Any:
        return foreign.load_network(self._file(name), self._trusted)

    def _regressor(self, name: str) -> Any:
        return foreign.load_regressor(self._file(name), self._trusted)

    def _function(self, name: str) -> Callable[..., Any]:
        by_name = {foreign.name_of(function): function for function in self._trusted}
        return by_name.get(name, UnsavedFunction(name))
