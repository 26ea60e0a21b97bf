"""What any report says of its run: the file, the settings, the search and the data."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

import ssa_lib
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.reports.formats import digits_for, listed, span, time_format

_ALWAYS_NAMED = ("horizon", "n_trials", "seed")
_NEVER_NAMED = ("target", "storage", "n_jobs", "progress")  # the title has the target
_MOST_IN_A_SETTING = 12
_SEARCHES = {name: optimizer.title for name, optimizer in OPTIMIZERS.items()}
_SEARCHES |= {"guided": "ssa-lib's guided search", "nsga2": "NSGA-II"}


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{_settings_text(value)}}}"
    if isinstance(value, list | tuple):
        return f"[{listed(map(_setting, value), _MOST_IN_A_SETTING)}]"
    return str(value)


def _settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_setting(value)}" for name, value in settings.items())


def parameters_text(parameters: Mapping[str, Any]) -> str:
    """The parameters that a search found, on one line.

    Examples:
        >>> parameters_text({"rate": 0.000021234567, "units": 24.0, "base": "mean"})
        'rate=2.123e-05, units=24, base=mean'
    """
    rounded = {
        name: f"{value:.4g}" if isinstance(value, float) else value
        for name, value in parameters.items()
    }
    return _settings_text(rounded)


def chosen_settings(model: Any) -> dict[str, Any]:
    """A fitted estimator's budget and seed, and each argument that is no default."""
    chosen = {}
    for field in dataclasses.fields(model.settings_):
        value = getattr(model.settings_, field.name)
        is_default = repr(value) == repr(field.default)
        is_default |= repr(value) == "[]" and field.default == ()
        if field.name in _ALWAYS_NAMED or not is_default:
            chosen[field.name] = value
    return {name: chosen[name] for name in chosen if name not in _NEVER_NAMED}


def provenance(
    file: str | os.PathLike[str], frame: pd.DataFrame, settings: Mapping[str, Any]
) -> dict[str, str]:
    """The file, date, version and settings, for `show.facts`."""
    extent = f"{len(frame):,} rows"
    if isinstance(frame.index, pd.DatetimeIndex):
        times = frame.index.dropna().sort_values()
        extent += f", {span(times, time_format(times))}"
    now = datetime.now().astimezone()
    return {
        "File": f"{Path(file).name} ({extent})",
        "Made": f"{now:%Y-%m-%d %H:%M %Z}, by ssa-lib {ssa_lib.__version__}",
        "Settings": _settings_text(settings),
    }


def how_tuned(model: Any, labels: Iterable[str]) -> str:
    """A sentence on the families that a fitted estimator uses, and on its search."""
    *others, last = dict.fromkeys(labels)
    subject = f"A blend of {len(others) + 1} kinds of model" if others else last
    optimizer = model.settings_.optimizer
    n_trials = len(model.study_.get_trials(deepcopy=False))
    trials = "1 trial" if n_trials == 1 else f"{n_trials:,} trials"
    search = _SEARCHES.get(optimizer, optimizer)
    return f"{subject[0].upper()}{subject[1:]}, tuned by {search} in {trials}."


def columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """A row that describes each numeric column, and the digits that the row needs."""
    numbers = frame.select_dtypes(["number", "bool"], exclude="timedelta").astype(float)
    described = pd.DataFrame(
        {
            "Readings": numbers.count(),
            "mean": numbers.mean(),
            "min": numbers.min(),
            "max": numbers.max(),
        }
    )
    digits = [digits_for(column) for _, column in numbers.items()]
    return described.rename_axis("column"), digits


def members_table(
    members: Iterable[tuple[str, float, Mapping[str, Any]]],
) -> pd.DataFrame:
    """A row for each label, share and set of parameters."""
    rows = [
        (label, f"{share:.0%}", parameters_text(params))
        for label, share, params in members
    ]
    return pd.DataFrame(rows, columns=["model", "share", "Settings"])
