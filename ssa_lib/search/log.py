"""The trial log: an Optuna study in memory, mirrored to a database when the search is stored."""

import functools
import hashlib
import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import DatabaseError

from ssa_lib.errors import InputError
from ssa_lib.search.attempt import Objective, Outcome
from ssa_lib.search.space import Space

FORMAT = 1
STUDY_NAME = "ssa-lib"
_TABLES = (np.ndarray, pd.DataFrame, pd.Series)


def new_study(n_objectives: int, storage: Any = None) -> optuna.Study:
    """Create or open a minimising study, without Optuna's announcement."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(
            directions=["minimize"] * n_objectives,
            storage=storage,
            study_name=STUDY_NAME,
            load_if_exists=True,
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


def tables_used_by(objective: Any, seen: tuple[Any, ...] = ()) -> dict[str, Any]:
    """The arrays and DataFrames that an objective names, directly or through functions of its own module."""
    if isinstance(objective, functools.partial):
        named = {
            f"argument {i}": value for i, value in enumerate(objective.args, 1)
        } | objective.keywords
        named["function"] = objective = objective.func
    elif inspect.isfunction(objective):
        scope = inspect.getclosurevars(objective)
        defaults = {
            name: p.default
            for name, p in inspect.signature(objective).parameters.items()
        }
        named, seen = (
            {**scope.globals, **scope.nonlocals, **defaults},
            (*seen, objective),
        )
    else:
        named = getattr(getattr(objective, "__self__", objective), "__dict__", {})
    found = {name: value for name, value in named.items() if isinstance(value, _TABLES)}
    for value in named.values():
        if (
            inspect.isfunction(value)
            and value.__module__ == objective.__module__
            and value not in seen
        ):
            found |= tables_used_by(value, seen)
    return found


def _fingerprint(value: Any) -> str:
    if not isinstance(value, _TABLES):
        return repr(value)
    rows = pd.DataFrame(
        np.atleast_2d(value).reshape(value.size, 1)
        if isinstance(value, np.ndarray)
        else value
    )
    digest = hashlib.sha256(
        pd.util.hash_pandas_object(rows).to_numpy().tobytes()
    ).hexdigest()
    return f"a table of shape {value.shape} with checksum {digest[:12]}"


def identity(
    objective: Objective, space: Space, data: Mapping[str, Any] | None, **settings: Any
) -> dict[str, str]:
    """Everything that a resumed search must share with the stored one, by name."""
    data = tables_used_by(objective) if data is None else data
    return (
        {f"data {name!r}": _fingerprint(value) for name, value in data.items()}
        | {
            f"parameter {name!r}": repr(distribution)
            for name, distribution in space.items()
        }
        | {name: repr(value) for name, value in settings.items()}
    )


def _copy_sampler_notes(source: Any, target: Any) -> None:
    """Copy what a sampler keeps on the study, such as NSGA-II's parents."""
    if notes := source.get_study_system_attrs(
        source.get_study_id_from_name(STUDY_NAME)
    ):
        key = target.get_study_id_from_name(STUDY_NAME)
        for name in notes.keys() - target.get_study_system_attrs(key).keys():
            target.set_study_system_attr(key, name, notes[name])


class TrialLog:
    """Trials are proposed in memory and stored whole, so a kill never leaves half a trial on disk."""

    def __init__(self, n_objectives: int) -> None:
        self._stores: list[Any] = [optuna.storages.InMemoryStorage()]
        self._studies = [new_study(n_objectives, self._stores[0])]
        self.study = self._studies[0]

    def mirror(self, storage: str | os.PathLike[str], expected: dict[str, str]) -> None:
        """Store the log in a SQLite file or at a database URL, and take over the trials already there."""
        url = str(storage)
        if "://" not in url:
            Path(url).parent.mkdir(parents=True, exist_ok=True)
            url = f"sqlite:///{url}"
        try:
            store = optuna.storages.RDBStorage(url)
        except DatabaseError as error:
            raise InputError(
                f"{storage} is not a search log ({error.orig}): name a new file."
            ) from error
        stored = new_study(len(self.study.directions), store)
        if "ssa_lib" not in stored.user_attrs:
            stored.set_user_attr("ssa_lib", {"format": FORMAT, "identity": expected})
        header = stored.user_attrs["ssa_lib"]
        if header["format"] > FORMAT:
            raise InputError(
                f"{storage} has log format {header['format']}, newer than {FORMAT}: upgrade ssa-lib."
            )
        for name in header["identity"] | expected:
            was, now = (
                header["identity"].get(name, "absent"),
                expected.get(name, "absent"),
            )
            if was != now:
                raise InputError(
                    f"{storage} holds another search: {name} was {was} and is now {now}. "
                    "Restore it, or store this search in a new file."
                )
        self.study.add_trials(stored.trials)
        _copy_sampler_notes(store, self._stores[0])
        self._stores.append(store)
        self._studies.append(stored)

    @property
    def trials(self) -> list[FrozenTrial]:
        """Every trial so far, not copied."""
        return self.study.get_trials(deepcopy=False)

    def begin(self, space: Space) -> FrozenTrial:
        """Ask the study's sampler for a trial and record it as running."""
        number = self.study.ask(dict(space)).number
        trial = self.trials[number]
        for store, stored in zip(self._stores[1:], self._studies[1:], strict=True):
            _copy_sampler_notes(self._stores[0], store)
            stored.add_trial(trial)
        return trial

    def finish(self, number: int, outcome: Outcome) -> None:
        """Record a trial's outcome. The state goes last, which makes the record complete."""
        for store in reversed(self._stores):
            key = store.get_trial_id_from_study_id_trial_number(
                store.get_study_id_from_name(STUDY_NAME), number
            )
            for step, report in enumerate(outcome.reports):
                store.set_trial_intermediate_value(key, step, report)
            for name, note in outcome.notes.items():
                store.set_trial_user_attr(key, name, note)
            store.set_trial_state_values(key, TrialState[outcome.state], outcome.values)

    def close(self) -> optuna.Study:
        """Release the database, and return the finished trials as a study."""
        for store in self._stores[1:]:
            store.engine.dispose()
        finished = [trial for trial in self.trials if trial.state.is_finished()]
        if len(finished) == len(self.trials):
            return self.study
        study = new_study(len(self.study.directions))
        study.add_trials(finished)
        return study
