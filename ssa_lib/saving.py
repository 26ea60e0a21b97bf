"""Saved models: a folder with `model.json` and `arrays.npz`. Nothing is pickled, so loading runs no code."""

import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    distribution_to_json,
    json_to_distribution,
)
from optuna.trial import FrozenTrial, TrialState

import ssa_lib
from ssa_lib.errors import InputError
from ssa_lib.search.log import new_study

FORMAT = 1
_TRIAL_FIELDS = (
    "values",
    "params",
    "distributions",
    "user_attrs",
    "intermediate_values",
)


@contextmanager
def replacing(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch folder whose files replace their namesakes in `folder`, but only if the block succeeds."""
    folder = Path(folder).absolute()
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(
            f"{nearest} is a file: results need a folder, so choose another name."
        )
    with tempfile.TemporaryDirectory(prefix=".ssa-lib-", dir=nearest) as scratch:
        yield Path(scratch)
        for file in [path for path in Path(scratch).rglob("*") if path.is_file()]:
            destination = folder / file.relative_to(scratch)
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)


def _pack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON. Every container is a one-key object that names its type."""

    def tagged(kind: str, *parts: Any) -> dict[str, list[Any]]:
        return {kind: [_pack(part, arrays) for part in parts]}

    match value:
        case np.ndarray() if value.dtype != object:
            arrays[name := f"array_{len(arrays)}"] = value
            return tagged("array", name)
        case pd.DataFrame():
            return tagged(
                "frame",
                value.index,
                value.columns,
                [pd.Index(column) for _, column in value.items()],
            )
        case pd.Series():
            return tagged("series", pd.Index(value), value.index, value.name)
        case pd.MultiIndex():
            return tagged(
                "levels",
                *(value.get_level_values(level) for level in range(value.nlevels)),
            )
        case pd.DatetimeIndex() if value.tz is not None:
            return tagged("zoned", value.tz_convert(None), str(value.tz))
        case pd.Index():
            return tagged("index", value.to_numpy(), value.name)
        case pd.Timestamp():
            return tagged("time", pd.Index([value]))
        case optuna.Study():
            return tagged("study", len(value.directions), value.trials)
        case FrozenTrial():
            times = [
                (time or datetime.min).isoformat()
                for time in (value.datetime_start, value.datetime_complete)
            ]
            return tagged(
                "trial",
                value.state.name,
                times,
                {name: getattr(value, name) for name in _TRIAL_FIELDS},
            )
        case BaseDistribution():
            return tagged("distribution", distribution_to_json(value))
        case dict():
            return tagged("dict", list(value), list(value.values()))
        case list() | tuple() | np.ndarray():
            return tagged("tuple" if isinstance(value, tuple) else "list", *value)
        case np.generic():
            return value.item()
        case os.PathLike():
            return os.fspath(value)
    return value


def _study(n_objectives: int, trials: list[FrozenTrial]) -> optuna.Study:
    study = new_study(n_objectives)
    study.add_trials(trials)
    return study


def _trial(state: str, times: list[str], fields: dict[str, Any]) -> FrozenTrial:
    trial = optuna.trial.create_trial(state=TrialState[state], **fields)
    trial.datetime_start, trial.datetime_complete = map(datetime.fromisoformat, times)
    return trial


_BUILDERS: dict[str, Any] = {
    "frame": lambda index, columns, data: pd.DataFrame(
        dict(enumerate(data)), index
    ).set_axis(columns, axis=1),
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "zoned": lambda index, zone: index.tz_localize("UTC").tz_convert(zone),
    "index": lambda values, name: pd.Index(values, name=name),
    "time": lambda index: index[0],
    "study": _study,
    "trial": _trial,
    "distribution": json_to_distribution,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
}


def save_model(
    folder: str | os.PathLike[str], kind: str, state: dict[str, Any]
) -> None:
    """Write the state of the public class `kind`: plain values, arrays, pandas objects and studies, nested freely."""
    arrays: dict[str, Any] = {}
    document = {
        "format": FORMAT,
        "kind": kind,
        "written_by": ssa_lib.__version__,
        "state": _pack(state, arrays),
    }
    with replacing(folder) as scratch:
        np.savez(scratch / "arrays.npz", **arrays)
        (scratch / "model.json").write_text(json.dumps(document), encoding="utf-8")


def load(folder: str | os.PathLike[str]) -> Any:
    """Open a `Forecaster` or `SoftSensor` that `save` wrote."""
    folder = Path(folder)
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder} holds no model.json: name the folder that save() wrote, such as results/model."
        )
    try:
        document = json.loads((folder / "model.json").read_bytes())
        version, kind = document["format"], document["kind"]
        if version <= FORMAT:
            with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
                state = _unpack(
                    document["state"], _BUILDERS | {"array": arrays.__getitem__}
                )
            return getattr(ssa_lib, kind).from_state(state)
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        EOFError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(
            f"{folder} is damaged ({error!r}): copy the whole folder again, or refit."
        ) from error
    raise InputError(
        f"{folder} has model format {version}, newer than {FORMAT}: upgrade ssa-lib."
    )


def _unpack(value: Any, builders: dict[str, Any]) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, parts),) = value.items()
    return builders[kind](*(_unpack(part, builders) for part in parts))
