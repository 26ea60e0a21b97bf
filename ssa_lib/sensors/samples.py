"""Rows of a sensor's table as examples: standardised inputs and targets."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ssa_lib.models.examples import Examples, Loss, Windows
from ssa_lib.models.family import State
from ssa_lib.models.geometry import measured_rows
from ssa_lib.pipeline.team import Member, Part
from ssa_lib.sensors.memory import Memory

_ESTIMATED_AT_ONCE = 1000  # rows: an SVR holds a kernel value for each and each vector


def sensor_error(
    variances: np.ndarray, shares: np.ndarray, errors: np.ndarray
) -> dict[str, object]:
    """Each target's MSE as a share of its variance, and their weighted mean."""
    relative = np.nanmean(errors**2, axis=0) / variances
    return {"error": float(relative @ shares), "errors": relative}


def spread_out(y: np.ndarray, most: int) -> np.ndarray:
    """The positions of evenly spread rows that give each target up to `most` values."""
    kept = [rows[:most] for rows in measured_rows(y)]
    return np.unique(np.concatenate(kept))


@dataclass
class Scales:
    """The mean and standard deviation of each input, and of each target."""

    x: tuple[np.ndarray, np.ndarray]
    y: tuple[np.ndarray, np.ndarray]
    seen: tuple[np.ndarray, np.ndarray] | None = None  # each input's range

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> Self:
        from sklearn.preprocessing import StandardScaler

        inputs = StandardScaler().fit(x)
        targets = StandardScaler().fit(y)
        seen = (x.min(axis=0), x.max(axis=0))
        return cls((inputs.mean_, inputs.scale_), (targets.mean_, targets.scale_), seen)


class Samples(Part):
    """Some `rows` of `x`, a memory's blocks side by side. Folds share one `x`."""

    def __init__(
        self, memory: Memory, scales: Scales, x: np.ndarray, rows: np.ndarray
    ) -> None:
        self.memory = memory
        self.scales = scales
        self.x = x
        self.rows = rows
        self.shape = (len(rows), len(scales.y[0]))
        self._latest: dict[Any, Examples] = {}

    def with_targets(self, y: np.ndarray, shares: np.ndarray) -> Self:
        """Add the targets. Each counts by its share, however rarely it is measured."""
        self.y = y
        n_measured = np.maximum(np.isfinite(y).sum(axis=0), 1)
        importance = shares * len(shares) * len(y) / n_measured
        self.importance = importance.astype(np.float32)
        return self

    def _read_by(self, member: Member, rows: np.ndarray) -> np.ndarray | Windows:
        x = self.x[rows]
        if member.params.get("clipped") and self.scales.seen:
            x = x.clip(*self.scales.seen)
        mean, deviation = self.scales.x
        blocks = ((x - mean) / deviation).reshape(len(x), self.memory.n_blocks, -1)
        if member.family.reads_windows:
            return Windows.of(_as_windows(blocks, len(self.memory.ends)))
        columns = self.memory.weights(member.params).T @ blocks
        return columns.reshape(len(rows), -1)

    def examples(self, member: Member) -> Examples:
        """The same object as last time if `member` reads alike, so work is shared."""
        most = member.params.get("most_examples") or len(self.rows)
        weights = self.memory.weights(member.params).tobytes()
        clipped = member.params.get("clipped")
        key = (member.family.reads_windows, weights, clipped, most)
        if key not in self._latest:
            chosen = spread_out(self.y, most)
            mean, deviation = self.scales.y
            y = (self.y[chosen] - mean) / deviation
            examples = Examples(
                x=self._read_by(member, self.rows[chosen]),
                y=y.astype(np.float32) if member.family.reads_windows else y,
                loss=Loss("mse", self.importance),
                unit=deviation,
                # A blend's penalty is for each row, to suit trials and finals alike.
                n_cases=1 if "family" in member.params else None,
            )
            self._latest = {key: examples}
        return self._latest[key]

    def estimates(self, member: Member, state: State) -> np.ndarray:
        outputs = []
        for start in range(0, len(self.rows), _ESTIMATED_AT_ONCE):
            x = self._read_by(member, self.rows[start : start + _ESTIMATED_AT_ONCE])
            outputs.append(member.family.predict(state, x))
        mean, deviation = self.scales.y
        columns = member.columns
        return mean[columns] + deviation[columns] * np.concatenate(outputs)


def _as_windows(blocks: np.ndarray, n_steps: int) -> np.ndarray:
    """As (row, step, column), oldest first. Any totals come with every step."""
    history = blocks[:, :n_steps][:, ::-1]
    totals = blocks[:, n_steps:].reshape(len(blocks), 1, -1)
    return np.concatenate([history, totals.repeat(n_steps, axis=1)], axis=2)
