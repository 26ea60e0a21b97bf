"""A sensor in use: it takes rows, and gives estimates with intervals and flags."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.pipeline.estimator import team_as_plain, team_from_plain
from ssa_lib.pipeline.team import Team, predict
from ssa_lib.sensors.drift import Drift
from ssa_lib.sensors.experience import NEW_COMBINATION, SHUTDOWN, Experience, joined
from ssa_lib.sensors.history import History, Located
from ssa_lib.sensors.inputs import time_order
from ssa_lib.sensors.recall import ABSENT, Recall
from ssa_lib.sensors.samples import Samples, Scales
from ssa_lib.tables import Encoder

_ROWS_AT_ONCE = 1000


@dataclass
class FittedSensor:
    """A sensor that was saved before format 4 has none of the last three."""

    targets: list[Any]
    encoder: Encoder
    experience: Experience
    recall: Recall
    history: History
    scales: Scales
    team: Team
    drifts: list[Drift]  # for each target
    typical: np.ndarray | None  # some rows that it has learnt from, as `recall` fills
    learnt: list[np.ndarray]  # for each target, the `checksums` of the values in `fit`

    def estimates(self, x: np.ndarray) -> np.ndarray:
        """The model's own, for rows as `recall` fills them. A gap gives NaN."""
        estimates = np.full((len(x), len(self.targets)), np.nan)
        rows = np.flatnonzero(np.isfinite(x).all(axis=1))
        if len(rows):
            samples = Samples(self.recall.memory, self.scales, x, rows)
            estimates[rows] = predict(self.team, samples)
        return estimates

    def estimates_of(self, located: Located, rows: np.ndarray) -> np.ndarray:
        """The model's own, for some rows of a table."""
        estimates = [np.empty((0, len(self.targets)))]
        for chunk in _in_chunks(rows):
            estimates.append(self.estimates(self.recall.filled(located, chunk)))
        return np.vstack(estimates)

    def _doubts(self, x: np.ndarray, own: np.ndarray) -> np.ndarray:
        """How far our `own` estimates might move, if the gaps in `x` were known."""
        doubts = np.zeros_like(own)
        rows = np.isnan(x).any(axis=1)
        if self.recall.filler and rows.any():
            drawn = self.recall.filler.draws(x[rows])
            others = np.split(self.estimates(drawn.reshape(-1, x.shape[1])), len(drawn))
            doubts[rows] = np.sqrt(np.mean((np.array(others) - own[rows]) ** 2, axis=0))
        return doubts

    def _moves(self, own: np.ndarray, x: np.ndarray, other: np.ndarray) -> np.ndarray:
        """How far our `own` estimates for `x` move, if the rows are `other` instead."""
        moves = np.zeros_like(own)
        rows = (other != x).any(axis=1)
        moves[rows] = self.estimates(other[rows]) - own[rows]
        return moves

    def _extrapolated(
        self, own: np.ndarray, filled: np.ndarray, as_read: np.ndarray
    ) -> np.ndarray:
        """How much of our `own` estimates hangs on readings beyond the training range.

        Some were used, and may mislead. Wild ones were not, and may be true.
        """
        if not self.scales.seen:
            return np.zeros_like(own)
        within = filled.clip(*self.scales.seen)
        with_wild = np.where(np.isnan(as_read), filled, as_read)
        moves = [self._moves(own, filled, other) for other in (within, with_wild)]
        return np.hypot(*moves)

    def _judged(
        self, located: Located, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """For some rows: our own estimates, how far those are in doubt, and why."""
        readings = located.readings[rows]
        x, lacking = self.recall.read(located, rows)
        filled = self.recall.fill(x)
        own = self.estimates(filled)

        suspect = self.experience.frozen(located, rows)
        wrong = self.experience.flags(self.encoder, readings, suspect)
        is_new = wrong == NEW_COMBINATION
        if is_new.any():
            suspect[is_new] = self.recall.oddest(filled[is_new])
        from_gaps = self._doubts(self.recall.doubted(x, lacking, suspect), own)
        from_beyond = self._extrapolated(own, filled, self.recall.as_read(x, readings))

        unexplained = np.isnan(own[:, 0]) & (lacking == "") & (wrong == "")
        lacking[unexplained] = ABSENT  # with no filler, a blank in the memory
        return own, np.hypot(from_gaps, from_beyond), list(map(joined, wrong, lacking))

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        """See `SoftSensor.predict`."""
        order = time_order(table)
        in_order = table.iloc[order] if (np.diff(order) < 0).any() else table
        located = self.history.add(in_order, self.encoder.numbers(in_order))
        own = np.empty((len(table), len(self.targets)))
        doubts = np.empty_like(own)
        flags = np.empty(len(table), object)
        for rows in _in_chunks(np.arange(len(table))):
            own[rows], doubts[rows], flags[rows] = self._judged(located, rows)

        columns = self._corrected(own, doubts, located)
        if self.experience.when_off is not None:
            is_off = self.experience.switched_off(located.readings)
            flags[is_off] = SHUTDOWN
            for name, value in self._when_off(self.experience.when_off).items():
                columns[name][is_off] = value
        columns["input flag" if "flag" in self.targets else "flag"] = flags.astype(str)
        back = np.argsort(order)
        columns = {name: values[back] for name, values in columns.items()}
        return pd.DataFrame(columns, table.index)

    def _when_off(self, usual: np.ndarray) -> dict[Any, float]:
        """The value of each column of `predict` while the plant is switched off."""
        medians, lows, highs = (zip(self.targets, row, strict=True) for row in usual)
        lower = {f"{target}_lower": value for target, value in lows}
        upper = {f"{target}_upper": value for target, value in highs}
        return lower | upper | dict(medians)

    def _corrected(
        self, own: np.ndarray, doubts: np.ndarray, located: Located
    ) -> dict[Any, np.ndarray]:
        """The estimates with their biases, and then the ends of their intervals."""
        estimates = dict(zip(self.targets, own.T, strict=True))
        ends = {}
        moments = np.nan_to_num(located.moments, nan=np.inf)
        for column, drift in enumerate(self.drifts):
            target = self.targets[column]
            bias, half_width = drift.along(moments, located.batches)
            z = NormalDist().inv_cdf((1 + drift.coverage) / 2)
            half_width = np.hypot(half_width, z * doubts[:, column])
            estimates[target] = estimates[target] + bias
            ends[f"{target}_lower"] = estimates[target] - half_width
            ends[f"{target}_upper"] = estimates[target] + half_width
        return estimates | {key: ends[key] for key in ends if key not in estimates}

    def at_settings(self, table: pd.DataFrame) -> pd.DataFrame:
        """Estimates and flags for unrelated rows, each after its likeliest past."""
        readings = self.encoder.numbers(table)
        nowhere = Located(self.history, readings)
        estimates = self.estimates_of(nowhere, np.arange(len(table)))
        for column, drift in enumerate(self.drifts):
            estimates[:, column] += drift.at(np.inf, "")[0]
        none_frozen = np.zeros_like(readings, bool)
        flags = self.experience.flags(self.encoder, readings, none_frozen)
        result = pd.DataFrame(estimates, table.index, self.targets)
        result.insert(len(self.targets), "flag", flags, allow_duplicates=True)
        return result

    def as_plain(self) -> dict[str, Any]:
        """In a form that can be saved."""
        parts = ("encoder", "experience", "recall", "history", "scales")
        return {name: asdict(getattr(self, name)) for name in parts} | {
            "targets": self.targets,
            "team": team_as_plain(self.team),
            "drifts": [drift.as_plain() for drift in self.drifts],
            "typical": self.typical,
            "learnt": self.learnt,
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
            learnt=plain["learnt"],
        )


def _in_chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """A long memory has many columns, so a long table is read a part at a time."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        yield rows[start : start + _ROWS_AT_ONCE]
