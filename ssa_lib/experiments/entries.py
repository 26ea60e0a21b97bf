"""The user's estimators, checked before any training: is the contest fair?"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from ssa_lib.errors import InputError
from ssa_lib.experiments.data import Data, data_of
from ssa_lib.experiments.fingerprints import checksum
from ssa_lib.forecasting.forecaster import Forecaster
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.models.family import Family, Space
from ssa_lib.optimizers import make_optimizer
from ssa_lib.pipeline.space import untuned
from ssa_lib.search.tuning import tune
from ssa_lib.sensors.sensor import SoftSensor
from ssa_lib.sensors.task import SensorTask
from ssa_lib.threads import one_thread

# The baselines' columns in an estimator's test results, and their names in the table.
FORECAST_BASELINES = {
    "persistence": "Persistence",
    "seasonal_naive": "Seasonal naive",
    "linear": "Seasonal linear",
}
SENSOR_BASELINES = {
    "mean trajectory": "Mean",
    "PLS": "Plain PLS",
    "dynamic PLS": "Dynamic PLS",
}
SET_FOR_EACH_RUN = {"seed": 0, "storage": None, "n_jobs": 1, "progress": False}
SEARCH_SETTINGS = ("n_trials", "optimizer", "options")
# Only these may differ between entries. Any other setting is a part of the task.
MODEL_SETTINGS = (
    *("network", "regressor", "model", "space", "epochs", "recipe", "layers", "loss"),
    *("inputs", "known", "holidays", "scaling", "collinear", "repair_outliers"),
    *("lags", "regimes", "blend", "sparrow_start", "search_rows", "bounds"),
)
_COLUMNS = ("origin", "time", "step", "row", "actual")  # beside the models' predictions
_FLOCKS = ("ssa", "issa", "woa", "pso")
_NOT_OPTIONS = ("n_trials", "timeout", *SET_FOR_EACH_RUN)


@dataclass
class Entry:
    """An estimator that is ready to run, and what its task showed of it."""

    name: str
    estimator: Any
    family: Family | None  # None for a blend
    space: Space
    n_trials: int  # 1 if it is untuned
    data: Data
    n_starts: int  # the first trials, which are fixed and not the optimiser's
    worker_bytes: float

    @property
    def settings(self) -> dict[str, Any]:
        """The estimator's arguments, but for those that the experiment sets."""
        settings = self.estimator.get_params(deep=False)
        return {key: settings[key] for key in settings if key not in SET_FOR_EACH_RUN}

    @property
    def own_options(self) -> dict[str, Any]:
        """Those of the options that go to the optimiser, and not to `tune`."""
        options = self.estimator.options or {}
        of_tune = inspect.signature(tune).parameters
        return {key: options[key] for key in options if key not in of_tune}

    @property
    def flock(self) -> Any:
        """The optimiser, as planned for the whole budget. None if it has no flock."""
        name = self.estimator.optimizer
        if name not in _FLOCKS:
            return None
        return make_optimizer(name, [(0, 1)], self.n_trials, 0, **self.own_options)

    @property
    def n_proposed(self) -> int:
        """The trials that are left for the optimiser."""
        return self.n_trials - self.n_starts

    @property
    def n_iterations(self) -> float:
        """Those that the flock can afford, after its first positions."""
        flock = self.flock
        return max(0, self.n_proposed - flock.n_birds) / flock.cost()

    @property
    def is_tuned(self) -> bool:
        return self.n_trials > 1

    @property
    def is_network(self) -> bool:
        return self.family is not None and self.family.reads_windows

    @property
    def is_keras(self) -> bool:
        return self.family is not None and self.family.trains_apart

    @property
    def is_forecaster(self) -> bool:
        return isinstance(self.estimator, Forecaster)

    @property
    def baselines(self) -> dict[str, str]:
        return FORECAST_BASELINES if self.is_forecaster else SENSOR_BASELINES

    def model_checksum(self) -> str:
        """The same for entries that differ only in their optimiser."""
        settings = self.settings
        model = [settings[key] for key in MODEL_SETTINGS if key in settings]
        return checksum([model, self.n_trials])


def task_of(estimator: Any, frame: pd.DataFrame) -> ForecastTask | SensorTask:
    """A forecaster's `check` would also ask for the coming values of known inputs."""
    with one_thread():
        if isinstance(estimator, Forecaster):
            return estimator._task(frame)
        return estimator.check(frame)


def checked_entries(frame: pd.DataFrame, models: Mapping[str, Any]) -> list[Entry]:
    """Refuse whatever would make the comparison unfair, or stop a run."""
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            "models must be a dict of names and estimators, with at least one: "
            "make it by hand, or with ssa.contestants(estimator, names)."
        )
    for name, estimator in models.items():
        _check_name(name)
        _check_estimator(name, estimator)
    _require_one_task(models)
    entries = [entry_of(name, each, frame) for name, each in models.items()]
    require_one_test_part(entries)
    tuned = [entry for entry in entries if entry.is_tuned]
    _require_equal("n_trials", tuned, "the same number, or 1 for no search")
    networks = [entry for entry in entries if entry.is_network]
    _require_equal("epochs", networks, "the same number")
    return entries


def _check_name(name: Any) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise InputError(f"{name!r} cannot name a model: give one line of text.")
    if name in [*FORECAST_BASELINES.values(), *SENSOR_BASELINES.values(), *_COLUMNS]:
        raise InputError(
            f"{name!r} names a baseline or a column of the results: choose another."
        )


def _check_estimator(name: str, estimator: Any) -> None:
    if not isinstance(estimator, Forecaster | SoftSensor):
        raise InputError(
            f"{name} is a {type(estimator).__name__}: give a Forecaster or a "
            "SoftSensor, which takes your own model as regressor=, network= or model=."
        )
    if estimator.timeout is not None:
        raise InputError(
            f"{name} has timeout={estimator.timeout!r}, so its budget would depend on "
            "the machine's speed: leave it out, and give n_trials."
        )
    options = estimator.options if isinstance(estimator.options, Mapping) else {}
    for option in options:
        if option in _NOT_OPTIONS:
            raise InputError(
                f"{name} has {option!r} in its options, which would overrule the "
                "experiment: leave it out."
            )
    if isinstance(estimator, SoftSensor) and estimator.shuffle:
        raise InputError(
            f"{name} has shuffle=True, so each seed would have its own test rows: "
            "leave it out."
        )


def _require_one_task(models: Mapping[str, Any]) -> None:
    (first_name, first), *others = models.items()
    free = [*MODEL_SETTINGS, *SEARCH_SETTINGS, *SET_FOR_EACH_RUN]
    for name, estimator in others:
        if estimator._kind != first._kind:
            raise InputError(
                f"{first_name} is a {first._kind} and {name} a {estimator._kind}: "
                "compare models of one kind."
            )
        for key, value in first.get_params(deep=False).items():
            other = getattr(estimator, key, value)
            if key not in free and checksum(value) != checksum(other):
                raise InputError(
                    f"{first_name} has {key}={value!r} and {name} {key}={other!r}: "
                    f"all models must have one task, so give them the same {key}."
                )


def entry_of(name: str, given: Any, frame: pd.DataFrame) -> Entry:
    """An estimator, checked against the table."""
    try:
        return _entry(name, given, frame)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _entry(name: str, given: Any, frame: pd.DataFrame) -> Entry:
    estimator = clone(given).set_params(**SET_FOR_EACH_RUN)
    if estimator.n_trials == 1:
        estimator.set_params(optimizer="guided", options=None)
    task = task_of(estimator, frame)
    is_blend = "family" in task.space
    if estimator.n_trials == 1 and not is_blend:  # a blend starts from usual settings
        estimator.set_params(space=_usual(task))
        task = task_of(estimator, frame)
    can_vary = not all(each.single() for each in task.space.values())
    n_trials = estimator.n_trials if can_vary else 1
    return Entry(
        name=name,
        estimator=estimator,
        family=None if is_blend else task.family,
        space=task.space,
        n_trials=n_trials,
        data=data_of(task, frame),
        n_starts=min(len(task.starts), n_trials),
        worker_bytes=task.worker_bytes + task.family.worker_bytes,
    )


def _usual(task: ForecastTask | SensorTask) -> dict[str, Any]:
    """What one would use without a search. One random trial would be a straw man."""
    if isinstance(task, ForecastTask):
        return task._usual()
    return untuned(task.space, task.family.usual)


def require_one_test_part(entries: list[Entry]) -> None:
    """A sensor's test rows can depend on its inputs."""
    first, *others = entries
    for entry in others:
        if not entry.data.split.loc["test"].equals(first.data.split.loc["test"]):
            raise InputError(
                f"{first.name} and {entry.name} would be tested on different rows: "
                "give them the same inputs."
            )


def _require_equal(setting: str, entries: list[Entry], remedy: str) -> None:
    for entry in entries[1:]:
        first = entries[0].settings[setting]
        other = entry.settings[setting]
        if other != first:
            raise InputError(
                f"{entries[0].name} has {setting}={first} and {entry.name} "
                f"{setting}={other}: budgets must be equal, so give each {remedy}."
            )
