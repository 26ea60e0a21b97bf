"""The trial log: an Optuna study in memory, mirrored to a database if it is stored."""

from collections.abc import Mapping
from typing import Any

import optuna
from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.errors import InputError
from ssa_lib.search.attempt import Outcome
from ssa_lib.search.choices import (
    any_choices,
    as_json,
    storable_space,
    translate,
    translate_params,
)
from ssa_lib.search.identity import Identity
from ssa_lib.search.space import Space, extremes
from ssa_lib.search.storage import Storage, open_storage

FORMAT = 1
_OLD_SENSOR_NAMES = {
    "data 'pls_components'",
    "data 'pls_errors'",
    "data 'trend_components'",
}
STUDY_NAME = "ssa-lib"


def new_study(
    n_objectives: int, storage: str | BaseStorage | None = None
) -> optuna.Study:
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


class TrialLog:
    """The trials of one search.

    They are proposed in memory and stored whole, so a kill never leaves half a trial
    on disk.

    Args:
        space: The caller's space, in which `params` and `close` answer.
        sampled_space: The same as the sampler sees it, in which `trials` are kept.
        n_objectives: How many losses a trial has.
    """

    def __init__(self, space: Space, sampled_space: Space, n_objectives: int) -> None:
        self.space = space
        self.sampled_space = sampled_space
        self.n_objectives = n_objectives
        self._memory = InMemoryStorage()
        self._database: RDBStorage | None = None
        self.study = new_study(n_objectives, self._memory)

    def mirror(self, storage: Storage, identity: Identity) -> None:
        """Store the log from now on, and take over the trials already stored."""
        self._stored_space = storable_space(self.space)
        self._database = open_storage(storage)
        self._stored_study = new_study(self.n_objectives, self._database)
        _claim(self._stored_study, storage, identity)
        with any_choices():
            stored = self._stored_study.trials
        stored = [_with_fixed(trial, self._stored_space) for trial in stored]
        self.study.add_trials(translate(trial, self.sampled_space) for trial in stored)
        _copy_sampler_notes(self._database, self._memory)

    @property
    def trials(self) -> list[FrozenTrial]:
        """Every trial so far, not copied."""
        return self.study.get_trials(deepcopy=False)

    def params(self, trial: FrozenTrial) -> dict[str, Any]:
        """A trial's parameters, as the objective takes them."""
        return translate_params(trial.params, self.sampled_space, self.space)

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Give the next trial these parameters."""
        sampled = translate_params(params, self.space, self.sampled_space)
        self.study.enqueue_trial(sampled)

    def begin(self) -> FrozenTrial:
        """Ask the study's sampler for a trial and record it as running."""
        number = self.study.ask(dict(self.sampled_space)).number
        trial = self.trials[number]
        if self._database is not None:
            _copy_sampler_notes(self._memory, self._database)
            stored = translate(trial, self._stored_space)
            stored.system_attrs = as_json(trial.system_attrs)  # holds `first`'s values
            with any_choices():
                self._stored_study.add_trial(stored)
        return trial

    def finish(self, number: int, outcome: Outcome) -> None:
        """Record a trial's outcome, on disk first."""
        if self._database is not None:
            _record(self._database, number, outcome)
        _record(self._memory, number, outcome)

    def close(self) -> optuna.Study:
        """Release the database, and return the finished trials as a study."""
        if self._database is not None:
            self._database.engine.dispose()
        finished = [trial for trial in self.trials if trial.state.is_finished()]
        if len(finished) == len(self.trials) and self.sampled_space is self.space:
            return self.study
        study = new_study(self.n_objectives)
        study.add_trials(translate(trial, self.space) for trial in finished)
        return study


def _claim(stored: optuna.Study, storage: Storage, identity: Identity) -> None:
    """Mark a new log as this search's, and refuse the log of another."""
    own = {name: texts[0] for name, texts in identity.items()}
    if "ssa_lib" not in stored.user_attrs:
        stored.set_user_attr("ssa_lib", {"format": FORMAT, "identity": own})
    header = stored.user_attrs["ssa_lib"]
    if header["format"] > FORMAT:
        raise InputError(
            f"{storage} has log format {header['format']}, newer than {FORMAT}: "
            "upgrade ssa-lib."
        )
    stored_identity = _migrated(header["identity"], own)
    for name in stored_identity | own:
        was = stored_identity.get(name, "absent")
        now = own.get(name, "absent")
        if was not in identity.get(name, [now]):
            raise InputError(
                f"{storage} holds another search: {name} was {was} and is now {now}. "
                "Restore it, or store this search in a new file."
            )


def _migrated(stored: dict[str, str], identity: dict[str, str]) -> dict[str, str]:
    """A sensor's log from 0.1.0 named fewer things, and three that no longer exist."""
    if not _OLD_SENSOR_NAMES.issubset(stored.keys() - identity.keys()):
        return stored
    return identity | {name: stored[name] for name in stored.keys() - _OLD_SENSOR_NAMES}


def _with_fixed(trial: FrozenTrial, space: Space) -> FrozenTrial:
    """A stored trial, with any fixed parameters that such a log left out."""
    for name in space.keys() - trial.params.keys():
        if space[name].single():
            trial.params[name] = extremes(space[name])[0]
            trial.distributions[name] = space[name]
    return trial


def _record(store: BaseStorage, number: int, outcome: Outcome) -> None:
    """Write an outcome. The state goes last, which makes the record complete."""
    study_id = store.get_study_id_from_name(STUDY_NAME)
    trial_id = store.get_trial_id_from_study_id_trial_number(study_id, number)
    for step, report in enumerate(outcome.reports):
        store.set_trial_intermediate_value(trial_id, step, report)
    for name, note in outcome.notes.items():
        store.set_trial_user_attr(trial_id, name, note)
    store.set_trial_state_values(trial_id, TrialState[outcome.state], outcome.values)


def _copy_sampler_notes(source: BaseStorage, target: BaseStorage) -> None:
    """Copy what a sampler keeps on the study, such as NSGA-II's parents."""
    notes = source.get_study_system_attrs(source.get_study_id_from_name(STUDY_NAME))
    if not notes:
        return
    study_id = target.get_study_id_from_name(STUDY_NAME)
    for name in notes.keys() - target.get_study_system_attrs(study_id).keys():
        target.set_study_system_attr(study_id, name, notes[name])
