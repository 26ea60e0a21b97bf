"""A sensor in use: it takes rows and laboratory values, and gives estimates."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.pipeline.estimator import team_as_plain, team_from_plain
from ssa_lib.pipeline.team import Team, predict
from ssa_lib.sensors.drift import Drift, Result
from ssa_lib.sensors.experience import Experience, joined
from ssa_lib.sensors.history import History, Located
from ssa_lib.sensors.inputs import laboratory_values, reported_at, time_order
from ssa_lib.sensors.recall import ABSENT, Recall
from ssa_lib.sensors.samples import Samples, Scales
from ssa_lib.tables import Encoder
from ssa_lib.tables.columns import bare_name

_ROWS_AT_ONCE = 1000


@dataclass
class FittedSensor:
    """A sensor that was saved before format 4 has no `drifts` and no `typical` rows."""

    targets: list[Any]
    encoder: Encoder
    experience: Experience
    recall: Recall
    history: History
    scales: Scales
    team: Team
    drifts: list[Drift]  # for each target
    typical: np.ndarray | None  # some rows that it has learnt from, as `recall` fills

    def estimates(self, x: np.ndarray) -> np.ndarray:
        """The model's own, for rows as `recall` fills them. A gap gives NaN."""
        estimates = np.full((len(x), len(self.targets)), np.nan)
        rows = np.flatnonzero(np.isfinite(x).all(axis=1))
        if len(rows):
            samples = Samples(self.recall.memory, self.scales, x, rows)
            estimates[rows] = predict(self.team, samples)
        return estimates

    def _doubts(self, x: np.ndarray, own: np.ndarray) -> np.ndarray:
        """How far our `own` estimates might move, if the gaps in `x` were known."""
        doubts = np.zeros_like(own)
        rows = np.isnan(x).any(axis=1)
        if self.recall.filler and rows.any():
            drawn = self.recall.filler.draws(x[rows])
            others = np.split(self.estimates(np.vstack(drawn)), len(drawn))
            doubts[rows] = np.sqrt(np.mean((np.array(others) - own[rows]) ** 2, axis=0))
        return doubts

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        order = time_order(table)
        in_order = table.iloc[order] if (np.diff(order) < 0).any() else table
        readings = self.encoder.numbers(in_order)
        located = self.history.add(in_order, readings)
        own = np.empty((len(table), len(self.targets)))
        doubts = np.empty_like(own)
        flags = np.empty(len(table), object)
        for rows in _in_chunks(np.arange(len(table))):
            x, lacking = self.recall.read(located, rows)
            own[rows] = self.estimates(self.recall.fill(x))
            frozen = self.experience.frozen(located, rows)
            doubted = self.recall.doubted(x, lacking, frozen)
            doubts[rows] = self._doubts(doubted, own[rows])
            wrong = self.experience.flags(self.encoder, readings[rows], frozen)
            lacking[np.isnan(own[rows, 0]) & (lacking == "") & (wrong == "")] = ABSENT
            flags[rows] = list(map(joined, wrong, lacking))

        columns = self._corrected(own, doubts, located)
        columns["input flag" if "flag" in self.targets else "flag"] = flags.astype(str)
        back = np.argsort(order)
        return pd.DataFrame(
            {key: each[back] for key, each in columns.items()}, table.index
        )

    def _corrected(
        self, own: np.ndarray, doubts: np.ndarray, located: Located
    ) -> dict[Any, np.ndarray]:
        """The estimates with their biases, and then the ends of their intervals."""
        estimates = dict(zip(self.targets, own.T, strict=True))
        ends = {}
        moments = np.nan_to_num(located.moments, nan=np.inf)
        for target, drift, doubt in zip(
            self.targets, self.drifts, doubts.T, strict=False
        ):
            bias, half_width = drift.along(moments, located.batches)
            z = NormalDist().inv_cdf((1 + drift.coverage) / 2)
            half_width = np.hypot(half_width, z * doubt)
            estimates[target] = estimates[target] + bias
            ends[f"{target}_lower"] = estimates[target] - half_width
            ends[f"{target}_upper"] = estimates[target] + half_width
        return estimates | {key: ends[key] for key in ends if key not in estimates}

    def at_settings(self, table: pd.DataFrame) -> pd.DataFrame:
        """Estimates and flags for unrelated rows, each after its likeliest past."""
        readings = self.encoder.numbers(table)
        nowhere = Located(self.history, readings)
        estimates = self._estimates_of(nowhere, np.arange(len(table)))
        for column, drift in enumerate(self.drifts):
            estimates[:, column] += drift.at(np.inf, "")[0]
        flags = self.experience.flags(
            self.encoder, readings, np.zeros_like(readings, bool)
        )
        result = pd.DataFrame(estimates, table.index, self.targets)
        result.insert(len(self.targets), "flag", flags, allow_duplicates=True)
        return result

    def update(self, table: pd.DataFrame) -> None:
        """Keep the readings, and compare each laboratory value with its estimate."""
        table = table.iloc[time_order(table)]
        values = laboratory_values(table, self.targets)
        reported = reported_at(table) if self.history.clock.timed else np.nan
        readings = np.full((len(table), self.recall.believed.shape[1]), np.nan)
        names = set(map(bare_name, table.columns))
        if names & set(map(bare_name, self.encoder.columns)):
            readings = self.encoder.numbers(table)
        elif not names & set(map(bare_name, self.targets)):
            raise InputError(
                f"The rows have none of the inputs, and none of {self.targets}: "
                "give readings, laboratory values, or both."
            )
        self.history.look_up(
            table, readings
        )  # refuses rows with no times, or no batches

        was = self.history.now
        is_read = np.isfinite(readings).any(axis=1)
        parts = [
            (self.history.add(table[is_read], readings[is_read]), is_read),
            (self.history.look_up(table[~is_read], readings[~is_read]), ~is_read),
        ]
        self.history.now = max(was, self.history.now)
        known = np.full(len(table), np.nextafter(self.history.now, np.inf))
        known = np.where(np.isnan(reported), known, reported)
        for located, rows in parts:
            self._compare(located, values[rows], known[rows])

    def _compare(self, located: Located, values: np.ndarray, known: np.ndarray) -> None:
        measured = np.isfinite(values).any(axis=1)
        placed = np.isfinite(located.moments)
        if n_lost := np.count_nonzero(measured & ~placed):
            warnings.warn(
                f"{n_lost} laboratory value(s) were not used, as the sensor has no "
                "readings from their time: give them again with those readings.",
                stacklevel=4,
            )
        rows = np.flatnonzero(measured & placed)
        own = self._estimates_of(located, rows)
        # No value may correct its own row.
        known = np.maximum(known, np.nextafter(located.moments, np.inf))
        where = [known[rows], located.moments[rows], located.batches[rows]]
        for column, drift in enumerate(self.drifts):
            lines = zip(*where, values[rows, column], own[:, column], strict=True)
            results = [Result(*line) for line in lines]
            drift.add([each for each in results if np.isfinite(each.value)])

    def _estimates_of(self, located: Located, rows: np.ndarray) -> np.ndarray:
        chunks = [self.recall.filled(located, each) for each in _in_chunks(rows)]
        return np.vstack(
            [np.empty((0, len(self.targets))), *map(self.estimates, chunks)]
        )

    def as_plain(self) -> dict[str, Any]:
        """In a form that can be saved."""
        parts = ("encoder", "experience", "recall", "history", "scales")
        return {name: asdict(getattr(self, name)) for name in parts} | {
            "targets": self.targets,
            "team": team_as_plain(self.team),
            "drifts": [drift.as_plain() for drift in self.drifts],
            "typical": self.typical,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `as_plain`."""
        return cls(
            targets=plain["targets"],
            encoder=Encoder(**plain["encoder"]),
            experience=Experience.from_plain(plain["experience"]),
            recall=Recall.from_plain(plain["recall"]),
            history=History.from_plain(plain["history"]),
            scales=Scales(**plain["scales"]),
            team=team_from_plain(plain["team"]),
            drifts=[Drift.from_plain(each) for each in plain["drifts"]],
            typical=plain["typical"],
        )


def _in_chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """A long memory has many columns, so a long table is read a part at a time."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        yield rows[start : start + _ROWS_AT_ONCE]
