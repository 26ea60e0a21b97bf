"""The rows that a sensor with lags has been given, and what they leave unknown."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.sensors.clock import LEEWAY, Age, Clock
from ssa_lib.sensors.inputs import Inputs, batches_of
from ssa_lib.tables import find_column
from ssa_lib.tables.labels import label_of

KEPT_ROWS = 20_000  # enough for the batches in progress, and small in a saved model
SHORT_GAP = 3  # steps without a reading, as many as `fill_short_gaps` bridges

ABSENT = "earlier rows are absent or at another step"
UNPLACED = "its time is blank or repeated"
SHORT_TOTALS = "the batch's totals span a short gap"
UNKNOWN_START = "the first row given is taken for the batch's start"


@dataclass
class Run:
    """The rows of one batch, or of a table without batches, oldest first.

    `late` is how many steps the first comes after the start, or NaN if nothing tells.
    """

    places: np.ndarray
    readings: np.ndarray
    late: float = np.nan

    def __getitem__(self, rows: slice) -> "Run":
        return Run(self.places[rows], self.readings[rows], self.late)

    def find(self, places: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """The position of each of these rows in the run, or -1 if it is not there."""
        rows = np.searchsorted(self.places, places).clip(max=len(self.places) - 1)
        alike = np.isclose(self.readings[rows], readings, 1e-9, 0, equal_nan=True)
        return np.where((self.places[rows] == places) & alike.all(axis=1), rows, -1)

    def followed_by(self, given: "Run") -> "Run":
        """Both runs as one. If they disagree, `given` is another run, and is alone."""
        new = given.places > self.places[-1]
        if (self.find(given.places[~new], given.readings[~new]) < 0).any():
            return given
        places = np.append(self.places, given.places[new])
        return Run(places, np.vstack([self.readings, given.readings[new]]), self.late)


@dataclass
class History:
    """The latest runs by their batch's label, and how the training rows were spaced.

    Attributes:
        pauses: The shortest and the longest wait for a batch's first row, in steps.
        most_rows: The length of the longest batch.
    """

    clock: Clock = field(default_factory=Clock)
    age: Age | None = None
    pauses: tuple[float, float] = (1, 1)
    most_rows: float = np.inf
    runs: dict[str, Run] = field(default_factory=dict)

    @classmethod
    def fit(cls, table: pd.DataFrame, group: Any) -> Self:
        """Learn the spacing of a table whose rows are oldest first."""
        batches = batches_of(table, group)
        clock = Clock.fit(table, batches)
        if group is None:
            return cls(clock)
        firsts = ~pd.Index(batches).duplicated()
        pauses = pd.Series(clock.steps(clock.places(table))[firsts[1:]])
        return cls(
            clock,
            Age.find(table, batches),
            (float(pauses.min()), float(pauses.max())),
            int(np.bincount(batches).max()),
        )

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        parts: dict[str, Any] = {
            "clock": Clock(**plain["clock"]),
            "age": plain["age"] and Age(**plain["age"]),
            "runs": {label: Run(**run) for label, run in plain["runs"].items()},
        }
        return cls(**plain | parts)

    def read(
        self, inputs: Inputs, table: pd.DataFrame, whole_batches: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keep these rows, which are oldest first, and give their inputs and flags.

        The inputs are NaN where the history is absent.
        """
        places = self.clock.places(table)
        readings = inputs.encoder.transform(table).to_numpy()
        late = self._lateness(table, places)
        x = np.full((len(table), inputs.n_numbers), np.nan)
        flags = np.full(len(table), UNPLACED, object)
        for label, rows in _rows_by_batch(table, inputs.group, places).items():
            _, firsts = np.unique(places[rows], return_index=True)
            distinct = rows[firsts]
            run = Run(places[distinct], readings[distinct], late[distinct[0]])
            if label in self.runs:
                run = self.runs.pop(label).followed_by(run)
            if np.isnan(run.late) and (
                whole_batches or len(run.places) >= self.most_rows
            ):
                run.late = 0
            self.runs[label] = run
            if inputs.group is None:  # with no totals, older rows do not matter
                self.runs[label] = run[-KEPT_ROWS - inputs.lags :]
                first = int(np.searchsorted(run.places, places[distinct[0]]))
                run = run[max(first - inputs.lags - SHORT_GAP, 0) :]
            found = run.find(places[rows], readings[rows])
            rows = rows[found >= 0]
            found = found[found >= 0]
            x[rows] = inputs.with_history(run.readings)[found]
            flags[rows] = self._flags(run, inputs)[found]
        x[flags == ABSENT] = np.nan
        self._forget_oldest()
        return x, flags

    def _lateness(self, table: pd.DataFrame, places: np.ndarray) -> np.ndarray:
        """For each row, its run's `late` if it is the first.

        With no age, a batch is on time if it follows other rows as batches did in
        training. Rows may be left out between two tables, so there the least counts.
        """
        shortest, longest = self.pauses
        ends = [run.places[-1] for run in self.runs.values()]
        pauses = self.clock.steps(np.append(max(ends, default=places[:1]), places))
        allowed = np.where(np.arange(len(places)) == 0, shortest, longest)
        on_time = (pauses > 0) & (pauses < allowed + LEEWAY)
        late = np.where(on_time, 0, np.nan)
        if self.age is None:
            return late
        ages = self.age.steps(table)
        return np.where(np.isnan(ages), late, ages)

    def _flags(self, run: Run, inputs: Inputs) -> np.ndarray:
        """What each row's lags and totals lack."""
        grouped = inputs.group is not None
        first_step = 1 + np.nan_to_num(run.late) if grouped else np.inf
        steps = np.append(first_step, self.clock.steps(run.places))
        rows = np.arange(len(steps))
        blank = np.isnan(run.readings)
        last_read = np.maximum.accumulate(np.where(blank, -1, rows[:, None]))
        long_blank = rows - last_read.min(axis=1) > SHORT_GAP
        long_blank = np.append(False, long_blank[:-1])  # it is the next row's history

        off_step = (steps != 1) | long_blank
        last_break = np.maximum.accumulate(np.where(off_step, rows, -np.inf))
        flags = np.full(len(rows), "", object)
        if grouped:
            if np.isnan(run.late):
                flags[:] = UNKNOWN_START
            flags[last_break >= 0] = SHORT_TOTALS
            long_gap = (steps.round() > 1 + SHORT_GAP) | long_blank
            flags[np.logical_or.accumulate(long_gap)] = ABSENT
        flags[rows - last_break < inputs.lags] = ABSENT
        return flags

    def _forget_oldest(self) -> None:
        n_rows = 0
        for label in reversed(list(self.runs)):
            if n_rows >= KEPT_ROWS:
                del self.runs[label]
            else:
                n_rows += len(self.runs[label].places)


def _rows_by_batch(
    table: pd.DataFrame, group: Any, places: np.ndarray
) -> dict[str, np.ndarray]:
    """The positions of each batch's rows that have a place, under its label."""
    batches = batches_of(table, group)
    placed = np.flatnonzero(~np.isnan(places))
    if group is None:
        return {"": placed} if len(placed) else {}
    by_batch = pd.Series(placed).groupby(batches[placed]).indices
    members = [placed[each] for each in by_batch.values()]
    labels = table[find_column(table, group)]
    return {label_of(labels.iloc[rows[0]]): rows for rows in members}
