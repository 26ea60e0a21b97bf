"""A plant's table, and the named model to tune on it."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import optuna
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.models.examples import Examples
from ssa_lib.models.registry import family_for
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import SEARCHED, Selection, finals, winner
from ssa_lib.pipeline.space import with_changes
from ssa_lib.pipeline.task import Task
from ssa_lib.pipeline.team import Fold, Member, try_member
from ssa_lib.search.pareto import shares
from ssa_lib.sensors.baselines import baseline_estimates
from ssa_lib.sensors.columns import Columns
from ssa_lib.sensors.memory import Memory
from ssa_lib.sensors.plant_table import PlantTable
from ssa_lib.sensors.samples import Samples, sensor_error
from ssa_lib.sensors.settings import SensorSettings, changes_of, check_arguments

_BYTES_FOR_A_CELL = 20  # of the memory's columns, over a worker's copies


class SensorTask(Task):
    """Rows are positions in `plant`, whose `folds` divide the rows before the test."""

    validation_rows = 1500  # for each target, in a fold

    def __init__(self, table: pd.DataFrame, settings: SensorSettings) -> None:
        check_arguments(settings)
        self.settings = settings
        self.search = Search.of(settings)
        self.plant = plant = PlantTable(table, settings)
        self.memory = Memory.of_lags(settings.lags or 0, plant.group is not None)
        self._choose_model()

        self.shares = shares(settings.weights, len(plant.targets))
        self.variances = np.nanvar(plant.y[plant.development], axis=0)
        self.measure = partial(sensor_error, self.variances, self.shares)
        n_columns = self.memory.n_blocks * plant.readings.shape[1]
        self.worker_bytes = _BYTES_FOR_A_CELL * len(plant.used) * n_columns
        if self.family.reads_windows:
            self.check_network()

    def _choose_model(self) -> None:
        """The first trials leave to the search whatever the user has changed."""
        settings = self.settings
        assert settings.model is not None
        self.family = family = family_for(settings.model)
        if family.reads_history:
            raise InputError(
                f"model={settings.model!r} reads the target's own past, which a sensor "
                "lacks: choose another model, or use a Forecaster."
            )
        self.space = with_changes(family.space, changes_of(settings), family.accepts)
        self.folds = self.plant.folds(family.cross_validated)
        self.fixed = {}
        if settings.sparrow_start:
            self.fixed["sparrow_start"] = True
        if family.reads_windows:
            self.fixed["epochs"] = settings.epochs
        defaults = family.space
        unchanged = [name for name in defaults if self.space[name] is defaults[name]]
        if unchanged:
            starts = family.starts
            self.starts = [{name: each[name] for name in unchanged} for each in starts]

    @cached_property
    def columns(self) -> Columns:
        """For the search and the test."""
        return Columns(self.plant, self.memory, self.plant.before_test)

    def sample(self, member: Member) -> Examples:
        return self.columns.training(self.plant.development, most=1).examples(member)

    def validation_folds(self, quick: bool) -> list[Fold]:
        most = None  # a network draws new rows for each epoch
        if quick and not self.family.reads_windows:
            is_svr = self.settings.model == "svr"
            most = self.settings.search_rows if is_svr else self.family.trial_rows
        return [
            self.columns.fold(each, most, self.validation_rows) for each in self.folds
        ]

    @cached_property
    def validation(self) -> list[Fold]:
        return self.validation_folds(quick=False)

    @property
    def validated(self) -> np.ndarray:
        """The targets in the held-out rows of `validation`."""
        parts = [fold.held_out for fold in self.validation]
        return np.vstack([part.y for part in parts if isinstance(part, Samples)])

    def select(self, study: optuna.Study, objective: Any, jobs: Jobs) -> Selection:
        """A network's short trials need finals."""
        if self.family.reads_windows:
            return finals(study, replace(objective, folds=self.validation), jobs)
        selection = winner(study, objective)
        (member,) = selection.teams[SEARCHED]
        estimates = [try_member(member, fold) for fold in objective.folds]
        return replace(selection, validated={SEARCHED: np.vstack(estimates)})

    def test_fold(self) -> Fold:
        return self.columns.fold((self.plant.development, self.plant.test))

    @cached_property
    def final_columns(self) -> Columns:
        """For the model that the user gets."""
        return Columns(self.plant, self.memory, np.flatnonzero(self.plant.running))

    def all_rows(self) -> Samples:
        return self.final_columns.training(self.plant.without_mistyped(self.plant.used))

    def baselines(self, fold: Fold) -> dict[str, np.ndarray]:
        plant = self.plant
        columns = self.columns
        if columns.recall.memory != plant.longest_memory():
            columns = Columns(plant, plant.longest_memory(), plant.before_test)
        return baseline_estimates(plant, columns)

    def identity(self) -> dict[str, Any]:
        plant = self.plant
        return {
            "inputs": self.columns.x[np.searchsorted(plant.used, plant.development)],
            "targets": plant.y[plant.development],
            "folds": np.concatenate([held_out for _, held_out in self.folds]),
            "variances": self.variances,
            "shares": self.shares,
            "model": self.model_fingerprint(),
            "search_rows": self.settings.search_rows,
            "fixed": self.fixed,
        }
