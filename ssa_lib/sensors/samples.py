"""Rows of a sensor's table as examples: standardised inputs and targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ssa_lib.models.examples import Examples, Loss, Windows
from ssa_lib.models.family import Family, State
from ssa_lib.pipeline.team import Member, Part
from ssa_lib.sensors.inputs import Inputs

_ESTIMATED_AT_ONCE = 1000  # rows: an SVR holds a kernel value for each and each vector


def sensor_error(
    variances: np.ndarray, shares: np.ndarray, errors: np.ndarray
) -> dict[str, object]:
    """Each target's MSE as a share of its variance, and their weighted mean."""
    relative = np.nanmean(errors**2, axis=0) / variances
    return {"error": float(relative @ shares), "errors": relative}


@dataclass
class Scales:
    """The mean and standard deviation of each input, and of each target."""

    x: tuple[np.ndarray, np.ndarray]
    y: tuple[np.ndarray, np.ndarray]

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> Self:
        from sklearn.preprocessing import StandardScaler

        inputs = StandardScaler().fit(x)
        targets = StandardScaler().fit(y)
        return cls((inputs.mean_, inputs.scale_), (targets.mean_, targets.scale_))


class Samples(Part):
    """Rows whose inputs are complete. Only `examples` needs their targets."""

    def __init__(self, inputs: Inputs, scales: Scales, x: np.ndarray) -> None:
        self.inputs = inputs
        self.scales = scales
        mean, deviation = scales.x
        self.x = (x - mean) / deviation
        self.shape = (len(x), len(scales.y[0]))
        self._examples: dict[tuple[bool, int | None], Examples] = {}

    def with_targets(self, y: np.ndarray, shares: np.ndarray) -> Self:
        """Add the targets. Each counts by its share, however rarely it is measured."""
        mean, deviation = self.scales.y
        self._y = (y - mean) / deviation
        n_measured = np.maximum(np.isfinite(y).sum(axis=0), 1)
        importance = shares * len(shares) * len(y) / n_measured
        self._importance = importance.astype(np.float32)
        return self

    def _read_by(self, family: Family, x: np.ndarray) -> np.ndarray | Windows:
        return Windows.of(self.inputs.as_windows(x)) if family.reads_windows else x

    def examples(self, member: Member) -> Examples:
        """The same object for all members that read alike, so that they share work."""
        key = (member.family.reads_windows, member.output)
        if key not in self._examples:
            y = self._y[:, member.columns]
            self._examples[key] = Examples(
                x=self._read_by(member.family, self.x),
                y=y.astype(np.float32) if member.family.reads_windows else y,
                loss=Loss("mse", self._importance[member.columns]),
                unit=self.scales.y[1][member.columns],
            )
        return self._examples[key]

    def estimates(self, member: Member, state: State) -> np.ndarray:
        outputs = []
        for start in range(0, len(self.x), _ESTIMATED_AT_ONCE):
            x = self._read_by(member.family, self.x[start : start + _ESTIMATED_AT_ONCE])
            outputs.append(member.family.predict(state, x))
        mean, deviation = self.scales.y
        columns = member.columns
        return mean[columns] + deviation[columns] * np.concatenate(outputs)
