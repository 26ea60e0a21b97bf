"""A table, checked and split for a soft sensor."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import optuna
import pandas as pd
from sklearn.svm import SVR

from ssa_lib.errors import InputError
from ssa_lib.models import pls
from ssa_lib.models.examples import Examples
from ssa_lib.models.geometry import measured_rows
from ssa_lib.models.registry import family_for
from ssa_lib.pipeline import splitting
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.objective import Objective
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import Selection, finals, winner
from ssa_lib.pipeline.task import Task
from ssa_lib.pipeline.team import Fold, Member, try_member
from ssa_lib.search.pareto import shares
from ssa_lib.sensors.blending import Rival, blend
from ssa_lib.sensors.history import History
from ssa_lib.sensors.inputs import Inputs, batches_of, time_order
from ssa_lib.sensors.samples import Samples, Scales, sensor_error
from ssa_lib.sensors.settings import (
    FEWEST_ROWS,
    SensorSettings,
    as_list,
    check_arguments,
    search_space,
)
from ssa_lib.tables import find_column, target_column

# The most rows for each target:
MOST_ROWS = 40_000  # in any one fit
_VALIDATION_ROWS = 1500  # in a fold
_DEFAULT_SVR_ROWS = 5000
# The fewest:
_FEWEST_IN_TABLE = 30
_FEWEST_IN_FOLD = 5
_FEWEST_BATCHES = 3  # one for each part


class SensorTask(Task):
    """A table as arrays `x` and `y`, and the positions of its rows in each part.

    The rows are oldest first. `development` is the rows before the `test`.
    `folds` divides it for validation.
    """

    def __init__(self, table: pd.DataFrame, settings: SensorSettings) -> None:
        check_arguments(settings)
        self.settings = settings
        self.search = Search.of(settings)
        self.family = family_for(settings.model)
        if self.family.reads_history:
            raise InputError(
                f"model={settings.model!r} reads the target's own past, which a sensor "
                "lacks: choose another model, or use a Forecaster."
            )
        self.space = search_space(settings, self.family)
        self._set_starts()

        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"The table is a {type(table).__name__}: "
                "give a DataFrame, such as read_table returns."
            )
        self.order = time_order(table)
        self.table = table = table.iloc[self.order]
        columns = [target_column(table, name) for name in as_list(settings.target)]
        self.targets = [column.name for column in columns]
        self.group = None
        if settings.group is not None:
            self.group = find_column(table, settings.group)
        candidates = self._candidate_inputs(table)
        self.shares = shares(settings.weights, len(self.targets))
        self.y = np.column_stack(columns)
        self.batches = batches_of(table, self.group)
        self._split(table, candidates)

        for name in self.targets:
            target_column(table.iloc[self.development], name)  # refuses a constant
        self.variances = np.nanvar(self.y[self.development], axis=0)
        self.measure = partial(sensor_error, self.variances, self.shares)
        if self.family.reads_windows:
            self.check_network()

    def _set_starts(self) -> None:
        """The first trials leave to the search whatever the user has changed."""
        self.fixed = {}
        if self.settings.sparrow_start:
            self.fixed["sparrow_start"] = True
        if self.family.reads_windows:
            self.fixed["epochs"] = self.settings.epochs
        defaults = self.family.space
        unchanged = [name for name in defaults if self.space[name] is defaults[name]]
        if unchanged:
            starts = self.family.starts
            self.starts = [{name: each[name] for name in unchanged} for each in starts]

    def _candidate_inputs(self, table: pd.DataFrame) -> list[Any]:
        if not self.targets:
            raise InputError("There is no target: name a column to estimate.")
        taken = [*self.targets, self.group]
        labels = [label for label in table.columns if label not in taken]
        if self.settings.inputs is not None:
            labels = [
                find_column(table, each) for each in as_list(self.settings.inputs)
            ]
        roles = pd.Index([*taken, *labels], object)
        if roles.has_duplicates:
            raise InputError(
                f"Column {roles[roles.duplicated()][0]!r} is used twice: "
                "name each column once, as a target, the group or an input."
            )
        return labels

    def _units(self) -> np.ndarray:
        """For each row, the place in the order of its batch, or else of itself."""
        units = np.arange(len(self.y)) if self.group is None else self.batches
        if not self.settings.shuffle:
            return units
        order = np.random.default_rng(self.settings.seed).permutation(units.max() + 1)
        return order[units]

    def _split(self, table: pd.DataFrame, candidates: list[Any]) -> None:
        """Hold out the test, choose the inputs without it, and make the folds."""
        measured = np.isfinite(self.y)
        self._require_values(measured, _FEWEST_IN_TABLE, "The table")
        rows = np.flatnonzero(measured.any(axis=1))
        self._require_batches(rows)
        units = self._units()
        development, test = splitting.hold_out(rows, units)

        earlier = table.loc[units < units[test].min(), candidates]
        named = self.settings.inputs is not None
        self.inputs = Inputs.choose(earlier, named, self.group, self.settings.lags)
        self.history = None
        if self.settings.lags:
            self.history = History.fit(table, self.group)
            self.x, _ = self.history.read(self.inputs, table, whole_batches=True)
        else:
            self.x = self.inputs.encoder.transform(table).to_numpy()
        usable = measured & np.isfinite(self.x).all(axis=1, keepdims=True)
        self.development = development[usable[development].any(axis=1)]
        self.held_out = test  # with the rows that get no estimate
        self.test = test[usable[test].any(axis=1)]
        before_test = usable[self.development]
        self._require_values(before_test, FEWEST_ROWS, "The part before the test")

        if not self.family.cross_validated:
            self.folds = splitting.one_fold(self.development, units)
        elif self.group is None and not self.settings.shuffle:
            self.folds = splitting.folds_in_time(self.development)
        else:
            self.folds = splitting.folds_of_units(self.development, units)
        for training, _ in self.folds:
            self._require_values(usable[training], _FEWEST_IN_FOLD, "A training part")
        validation = np.concatenate([held_out for _, held_out in self.folds])
        self._require_values(usable[validation], 1, "The validation part")
        self._require_values(usable[self.test], 1, "The test part")

    def _require_batches(self, rows: np.ndarray) -> None:
        longest = np.bincount(self.batches).max()
        if self.settings.lags >= longest:
            raise InputError(
                f"lags={self.settings.lags} is too many for runs of {longest} rows: "
                "give fewer."
            )
        n_batches = len(np.unique(self.batches[rows]))
        if self.group is not None and n_batches < _FEWEST_BATCHES:
            raise InputError(
                f"Column {self.group!r} has {n_batches} batch(es) with a target value: "
                f"give {_FEWEST_BATCHES} or more, or no group."
            )

    def _require_values(self, usable: np.ndarray, least: int, part: str) -> None:
        for name, count in zip(self.targets, usable.sum(axis=0), strict=True):
            if count < least:
                remedy = "leave out an input that has gaps"
                if self.settings.lags:
                    remedy += ", or give fewer lags, which cannot span absent rows"
                raise InputError(
                    f"{part} has {count} row(s) usable for {name!r}, and needs "
                    f"{least}: add rows or batches, or {remedy}."
                )

    def _samples(self, rows: np.ndarray, scales: Scales, most: int | None) -> Samples:
        """Evenly spread rows that give each target up to `most` values."""
        if most is not None:
            kept = [places[:most] for places in measured_rows(self.y[rows])]
            rows = rows[np.unique(np.concatenate(kept))]
        samples = Samples(self.inputs, scales, self.x[rows])
        return samples.with_targets(self.y[rows], self.shares)

    def _training(self, rows: np.ndarray, most: int) -> Samples:
        return self._samples(rows, Scales.fit(self.x[rows], self.y[rows]), most)

    def sample(self, member: Member) -> Examples:
        return self._training(self.development, most=1).examples(member)

    def validation_folds(self, quick: bool) -> list[Fold]:
        return self._quick_folds if quick else self._folds_with(MOST_ROWS)

    @cached_property
    def _quick_folds(self) -> list[Fold]:
        if self.settings.model == "svr":
            return self._folds_with(self.settings.search_rows)
        if self.family.reads_windows:  # it draws new rows for each epoch
            return self._folds_with(MOST_ROWS)
        return self._folds_with(self.family.trial_rows)

    def _folds_with(self, most_rows: int) -> list[Fold]:
        folds = []
        for training_rows, held_out_rows in self.folds:
            training = self._training(training_rows, most_rows)
            held_out = self._samples(held_out_rows, training.scales, _VALIDATION_ROWS)
            folds.append(Fold(training, held_out))
        return folds

    def test_fold(self, most_rows: int = MOST_ROWS) -> Fold:
        training = self._training(self.development, most_rows)
        return Fold(training, self._samples(self.test, training.scales, most=None))

    @property
    def used_rows(self) -> np.ndarray:
        return np.union1d(self.development, self.test)

    def all_rows(self) -> Samples:
        return self._training(self.used_rows, MOST_ROWS)

    @cached_property
    def _pls(self) -> Rival:
        """PLS with the components that validate best."""
        family = pls.PLSFamily()
        member = Member(family, {}, self.settings.seed)
        examples = [fold.examples(member) for fold in self._quick_folds]
        member.params = family.prepare(examples, family.space, member.seed)
        errors = pls.validation_errors(examples)[1:].min(axis=0)
        return Rival(member, errors / self.variances)

    def select(
        self, study: optuna.Study, objective: Objective, jobs: Jobs
    ) -> Selection:
        """A network's short trials need finals. Only the SVR is blended."""
        if self.family.reads_windows:
            full = replace(objective, folds=self.validation_folds(quick=False))
            return finals(study, full, jobs)
        if self.settings.model == "svr" and self.settings.blend:
            return blend(study, objective, self.space, self._pls)
        return winner(study, objective)

    def baselines(self, fold: Fold) -> dict[str, np.ndarray]:
        default_svr = Member(family_for(SVR()), {}, self.settings.seed)
        return {
            "PLS": try_member(self._pls.member, fold),
            "default SVR": try_member(default_svr, self.test_fold(_DEFAULT_SVR_ROWS)),
            "mean trajectory": self._mean_trajectory(),
        }

    def _mean_trajectory(self) -> np.ndarray:
        """The earlier batches' mean at each age, joined by lines. It reads no input."""
        ages = np.zeros(len(self.y), int)
        if self.group is not None:
            ages = pd.Series(self.batches).groupby(self.batches).cumcount().to_numpy()
        earlier = pd.DataFrame(self.y[self.development])
        means = earlier.groupby(ages[self.development]).mean()
        columns = []
        for _, mean in means.items():
            known = mean.dropna()
            columns.append(np.interp(ages[self.test], known.index, known))
        return np.transpose(columns)

    def identity(self) -> dict[str, Any]:
        return {
            "inputs": self.x[self.development],
            "targets": self.y[self.development],
            "folds": np.concatenate([held_out for _, held_out in self.folds]),
            "variances": self.variances,
            "shares": self.shares,
            "model": self.model_fingerprint(),
            "search_rows": self.settings.search_rows,
            "fixed": self.fixed,
        }
