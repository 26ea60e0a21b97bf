"""The rows that a sensor has been given, and what they leave unknown."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.sensors.clock import LEEWAY, Age, Clock
from ssa_lib.tables import find_column
from ssa_lib.tables.labels import label_of

KEPT_ROWS = 10_000  # enough for late laboratory results, and small in a saved model
_FAR = 1_000_000  # steps: no memory spans a change of step
_MOST = 0.5  # of the rows under the same numbers are as before, if the file is the same
_SAME = 1e-9  # relative to a reading, which a file may have rounded


@dataclass
class Run:
    """The rows of one batch, or of a table without batches, oldest first.

    Attributes:
        places: Where the clock puts each row.
        moments: When each row came: its time or, without one, its turn among all rows.
        late: How many steps the first comes after the start, or NaN if nothing tells.
    """

    places: np.ndarray
    readings: np.ndarray
    moments: np.ndarray
    late: float = np.nan

    def __getitem__(self, rows: slice | np.ndarray) -> "Run":
        parts = (self.places, self.readings, self.moments)
        places, readings, moments = (part[rows] for part in parts)
        return Run(places, readings, moments, self.late)

    def find(self, places: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """The position of each of these rows in the run, or -1 if it is not there."""
        rows = np.searchsorted(self.places, places).clip(max=len(self.places) - 1)
        alike = np.isclose(self.readings[rows], readings, _SAME, 0, equal_nan=True)
        return np.where((self.places[rows] == places) & alike.all(axis=1), rows, -1)

    def with_rows(self, given: "Run", timed: bool) -> "Run":
        """Both runs as one. Other readings for the same time are a correction.

        Numbers start again in each file, so there they are another run, unless most of
        the rows are as before.
        """
        new = given.places > self.places[-1]
        if new.all():
            return self._followed_by(given)
        as_before = self.find(given.places[~new], given.readings[~new]) >= 0
        if as_before.all():
            return self._followed_by(given[new])
        if not timed:
            if as_before.sum() <= _MOST * np.isin(given.places, self.places).sum():
                return given
            turns = np.interp(given.places, self.places, self.moments, left=-np.inf)
            given = replace(given, moments=np.where(new, given.moments, turns))
        both = self[~np.isin(self.places, given.places)]._followed_by(given)
        if given.places[0] < self.places[0]:
            both.late = given.late
        return both[np.argsort(both.places)]

    def _followed_by(self, later: "Run") -> "Run":
        places = np.append(self.places, later.places)
        readings = np.vstack([self.readings, later.readings])
        return Run(places, readings, np.append(self.moments, later.moments), self.late)


class Piece(NamedTuple):
    """Some rows of a table, with as much of their run as they may remember."""

    rows: np.ndarray  # among those that were asked for
    run: Run
    positions: np.ndarray  # of those rows in the run
    steps: np.ndarray  # numbers the run's rows, and skips those of absent ones


class Located:
    """The readings of each row of a table, and where it lies in its run."""

    def __init__(self, history: "History", readings: np.ndarray) -> None:
        n_rows = len(readings)
        self.readings = readings.copy()
        self.batches = np.full(n_rows, "", object)
        self.clock = history.clock
        self.grouped = history.group is not None
        self.runs: list[Run] = []
        self.run_numbers = np.full(n_rows, -1)  # -1 if the row has no place
        self.positions = np.zeros(n_rows, int)
        self.moments = np.full(n_rows, np.nan)

    def put(
        self, rows: np.ndarray, label: str, run: Run, positions: np.ndarray
    ) -> None:
        """Note where these rows lie in `run`. Those at position -1 are not in it."""
        found = positions >= 0
        self.run_numbers[rows[found]] = len(self.runs)
        self.positions[rows] = positions
        self.moments[rows[found]] = run.moments[positions[found]]
        self.readings[rows[found]] = run.readings[positions[found]]
        self.batches[rows] = label
        self.runs.append(run)

    def pieces(self, rows: np.ndarray, reach: int) -> Iterator[Piece]:
        """These rows by run, with `reach` rows before them, or their batch so far."""
        numbers = self.run_numbers[rows]
        for number in np.unique(numbers[numbers >= 0]):
            own = np.flatnonzero(numbers == number)
            positions = self.positions[rows[own]]
            start = 0 if self.grouped else max(positions.min() - reach, 0)
            run = self.runs[number][start : positions.max() + 1]
            moves = self.clock.steps(run.places).round()
            moves[moves < 1] = _FAR
            steps = np.append(np.nan_to_num(run.late), moves).cumsum()
            yield Piece(own, run, positions - start, steps)


@dataclass
class History:
    """The latest runs by their batch's label, and how the training rows were spaced.

    Attributes:
        pauses: The shortest and the longest wait for a batch's first row, in steps.
        most_rows: The length of the longest batch.
        n_given: How many rows it has been given.
        n_fitted: How many of those `fit` gave.
        now: The moment of the latest row in the last table given.
    """

    group: Any = None
    clock: Clock = field(default_factory=Clock)
    age: Age | None = None
    pauses: tuple[float, float] = (1, 1)
    most_rows: float = np.inf
    runs: dict[str, Run] = field(default_factory=dict)
    n_given: int = 0
    n_fitted: int = 0
    now: float = -np.inf

    @classmethod
    def fit(cls, table: pd.DataFrame, group: Any) -> Self:
        """Learn the spacing of a table whose rows are oldest first."""
        batches = batches_of(table, group)
        self = cls(group, Clock.fit(table, batches), n_fitted=len(table))
        if group is not None:
            firsts = ~pd.Index(batches).duplicated()
            pauses = pd.Series(self.clock.steps(self.clock.places(table))[firsts[1:]])
            self.pauses = (float(pauses.min()), float(pauses.max()))
            self.age = Age.find(table, batches)
            self.most_rows = int(np.bincount(batches).max())
        return self

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        parts: dict[str, Any] = {
            "clock": Clock(**plain["clock"]),
            "age": plain["age"] and Age(**plain["age"]),
            "runs": {label: Run(**run) for label, run in plain["runs"].items()},
        }
        return cls(**plain | parts)

    def add(
        self, table: pd.DataFrame, readings: np.ndarray, whole_batches: bool = False
    ) -> Located:
        """Keep these rows, which are oldest first, as far as they have a place."""
        located = Located(self, readings)
        try:
            places = self.clock.places(table)
            batches = self._rows_by_batch(table, places)
        except InputError:  # they lack the times or the batches
            return located
        timed = self.clock.timed
        moments = places if timed else self.n_given + np.arange(len(table), dtype=float)
        self.n_given += len(table)
        late = self._lateness(table, places)
        for label, rows in batches.items():
            if self.clock.numbered and (np.diff(places[rows]) < 0).any():
                # Their numbers and their order disagree, so only known rows are placed.
                if run := self.runs.get(label):
                    positions = run.find(places[rows], readings[rows])
                    located.put(rows, label, run, positions)
                continue
            _, firsts = np.unique(places[rows], return_index=True)
            distinct = rows[firsts]
            run = Run(places, readings, moments, late[distinct[0]])[distinct]
            if label in self.runs:
                run = self.runs.pop(label).with_rows(run, timed)
            is_whole = whole_batches or len(run.places) >= self.most_rows
            if np.isnan(run.late) and is_whole:
                run.late = 0
            self.runs[label] = run[-KEPT_ROWS:] if self.group is None else run
            located.put(rows, label, run, run.find(places[rows], readings[rows]))
        if np.isfinite(located.moments).any():
            self.now = float(np.nanmax(located.moments))
        self._forget_oldest()
        return located

    def look_up(self, table: pd.DataFrame, blanks: np.ndarray) -> Located:
        """For each row, the kept one at its place or less than a step before it."""
        located = Located(self, blanks)
        places = self.clock.places(table)
        for label, rows in self._rows_by_batch(table, places).items():
            if run := self.runs.get(label):
                positions = np.searchsorted(run.places, places[rows], side="right") - 1
                waits = places[rows] - run.places[positions]
                found = waits < self.clock.step
                if self.clock.numbered:  # a file of values may number its own rows
                    found &= run.moments[positions] >= self.n_fitted
                located.put(rows, label, run, np.where(found, positions, -1))
        return located

    def _lateness(self, table: pd.DataFrame, places: np.ndarray) -> np.ndarray:
        """For each row, its run's `late` if it is the first.

        With no age, a batch is on time if it follows other rows as batches did in
        training. Rows may be left out between two tables, so there the least counts.
        """
        if self.group is None:
            return np.zeros(len(table))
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

    def _rows_by_batch(
        self, table: pd.DataFrame, places: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The positions of each batch's rows that have a place, under its label."""
        placed = np.flatnonzero(~np.isnan(places))
        if self.group is None:
            return {"": placed} if len(placed) else {}
        labels = table[find_column(table, self.group)]
        batches, names = pd.factorize(labels)
        in_order = placed[np.argsort(batches[placed], kind="stable")]
        starts = np.searchsorted(batches[in_order], np.arange(len(names)))
        _, *members = np.split(in_order, starts)  # the first have no batch
        pairs = zip(names, members, strict=True)
        return {label_of(name): rows for name, rows in pairs if len(rows)}

    def _forget_oldest(self) -> None:
        n_rows = 0
        for label in reversed(list(self.runs)):
            if n_rows >= KEPT_ROWS:
                del self.runs[label]
            else:
                n_rows += len(self.runs[label].places)


def batches_of(table: pd.DataFrame, group: Any) -> np.ndarray:
    """Each row's batch, numbered in order of appearance. Without `group`, all are 0."""
    if group is None:
        return np.zeros(len(table), int)
    codes, _ = pd.factorize(table[find_column(table, group)])
    if (codes < 0).any():
        raise InputError(
            f"Column {group!r} is empty at row {table.index[codes.argmin()]}: "
            "give every row its batch."
        )
    return codes
