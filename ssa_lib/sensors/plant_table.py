"""A sensor's table: checked, in order, and split."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.pipeline import splitting
from ssa_lib.pipeline.splitting import Split
from ssa_lib.sensors.clock import seconds, times_of
from ssa_lib.sensors.held import counted_once
from ssa_lib.sensors.history import History, batches_of
from ssa_lib.sensors.inputs import (
    choose_inputs,
    reported_at,
    reported_column,
    require_table,
    time_order,
    without_stray_text,
)
from ssa_lib.sensors.memory import Memory
from ssa_lib.sensors.samples import spread_out
from ssa_lib.sensors.settings import FEWEST_ROWS, SensorSettings, as_list
from ssa_lib.sensors.shutdowns import shut_down
from ssa_lib.tables import find_column, target_column
from ssa_lib.tables.sound import TIMES_SEEN, sound_range

# The most rows for each target:
_MOST_BEFORE_TEST = 40_000
_MOST_TESTED = 20_000
# The fewest:
_FEWEST_IN_TABLE = 30
_FEWEST_IN_FOLD = 5
_FEWEST_BATCHES = 3  # one for each part
_MEMORIES_IN_A_TABLE = 8  # or too many rows would lack their history


class PlantTable:
    """The arrays `readings` and `y`, and the positions of their rows in each part.

    The rows are oldest first. `development` is the rows before the `test`. Only
    `running` rows are learnt from or scored, though the others stay in the history.
    """

    def __init__(self, table: pd.DataFrame, settings: SensorSettings) -> None:
        require_table(table, "The table", "read_table returns")
        self.settings = settings
        self.order = time_order(table)
        names = as_list(settings.target)
        self.table = table = without_stray_text(table.iloc[self.order], names)
        columns = [target_column(table, name) for name in names]
        self.targets = [column.name for column in columns]
        self.group = None
        if settings.group is not None:
            self.group = find_column(table, settings.group)
        candidates = self._candidate_inputs()
        self.batches = batches_of(table, self.group)
        given = np.column_stack(columns)
        self.running = ~shut_down(table[candidates], given, self.batches)
        self.y_in_shutdowns = given[~self.running]
        given[~self.running] = np.nan
        self.y = np.column_stack([counted_once(y, self.batches) for y in given.T])
        self.held = np.isfinite(given).sum(axis=0) > np.isfinite(self.y).sum(axis=0)
        self.units = self._units()
        self._split(candidates)
        for name in self.targets:
            target_column(table.iloc[self.development], name)  # refuses a constant

        self.history = History.fit(table, self.group)
        self.located = self.history.add(table, self.readings, whole_batches=True)

    def _candidate_inputs(self) -> list[Any]:
        if not self.targets:
            raise InputError("There is no target: name a column to estimate.")
        table = self.table
        taken = [*self.targets, self.group]
        others = [label for label in table.columns if label not in taken]
        reported = reported_column(table)
        labels = [label for label in others if label != reported]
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

    def _split(self, candidates: list[Any]) -> None:
        """Hold out the test, and choose the inputs without it."""
        rows = np.flatnonzero(np.isfinite(self.y).any(axis=1))
        self._require_values(rows, _FEWEST_IN_TABLE, "The table")
        self._require_batches(rows)
        development, test = splitting.hold_out(rows, self.units)
        development = self.without_mistyped(self._known_before(development, test))

        is_before_test = self.units < self.units[test].min()
        self.before_test = np.flatnonzero(is_before_test & self.running)
        earlier = self.table[candidates].iloc[self.before_test]
        self.encoder = choose_inputs(earlier, named=self.settings.inputs is not None)
        self.readings = self.encoder.numbers(self.table)
        self.development = self._usable(development, _MOST_BEFORE_TEST)
        self.test = self._usable(test, _MOST_TESTED)
        self._require_values(self.development, FEWEST_ROWS, "The part before the test")
        self._require_values(self.test, 1, "The test part")

    def without_mistyped(self, rows: np.ndarray) -> np.ndarray:
        """One slip of the decimal point would outweigh all other laboratory values."""
        low, high = sound_range(pd.DataFrame(self.y[rows]), TIMES_SEEN)
        wild = ((self.y[rows] < low) | (self.y[rows] > high)) & (low < high)
        for place, column in np.argwhere(wild):
            row = rows[place]
            warnings.warn(
                f"{self.targets[column]!r} is {self.y[row, column]:g} at row "
                f"{self.table.index[row]}, far from all its other values. The sensor "
                "does not learn from that row: correct it if it is mistyped.",
                stacklevel=2,
            )
        return rows[~wild.any(axis=1)]

    def _known_before(self, rows: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The model that is tested learns from no result that came during the test."""
        reported = reported_at(self.table)[rows]
        if self.group is not None or self.settings.shuffle or np.isnan(reported).all():
            return rows
        start = seconds(times_of(self.table))[test[0]]
        return rows[~(reported > start)]

    def _usable(self, rows: np.ndarray, most: int) -> np.ndarray:
        """Those that have a reading or, of very many, some spread evenly."""
        rows = rows[np.isfinite(self.readings[rows]).any(axis=1)]
        return rows[spread_out(self.y[rows], most)]

    @property
    def used(self) -> np.ndarray:
        return np.union1d(self.development, self.test)

    def folds(
        self,
        cross_validated: bool = True,
        of_ordered_rows: Callable[[np.ndarray], list[Split]] = splitting.folds_in_time,
    ) -> list[Split]:
        """The rows before the test, divided for validation."""
        if not cross_validated:
            folds = splitting.one_fold(self.development, self.units)
        elif self.group is None and not self.settings.shuffle:
            folds = of_ordered_rows(self.development)
        else:
            folds = splitting.folds_of_units(self.development, self.units)
        for training, _ in folds:
            self._require_values(training, _FEWEST_IN_FOLD, "A training part")
        validation = np.concatenate([held_out for _, held_out in folds])
        self._require_values(validation, 1, "The validation part")
        return folds

    def longest_memory(self) -> Memory:
        """The most that these rows can teach. Shuffled rows have no past."""
        grouped = self.group is not None
        reach = 0 if self.settings.shuffle else len(self.y) / _MEMORIES_IN_A_TABLE
        if grouped:
            reach = float(np.median(np.bincount(self.batches))) - 1
        n_inputs = self.readings.shape[1]
        return Memory.affordable(reach, len(self.used), n_inputs, grouped)

    def _require_batches(self, rows: np.ndarray) -> None:
        longest = np.bincount(self.batches).max()
        if (self.settings.lags or 0) >= longest:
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

    def _require_values(self, rows: np.ndarray, least: int, part: str) -> None:
        counts = np.isfinite(self.y[rows]).sum(axis=0)
        for name, count, held in zip(self.targets, counts, self.held, strict=True):
            if count < least:
                why = " (a value held over many rows counts once)" if held else ""
                if not self.running.all():
                    why += " outside shutdowns"
                raise InputError(
                    f"{part} has {count} row(s) usable for {name!r}{why}, "
                    f"and needs {least}: add rows or batches."
                )
