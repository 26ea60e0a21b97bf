"""What a model learns from: its inputs, the wanted outputs, and how a miss counts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

LOSSES = ("mse", "mae")


def behind(values: np.ndarray, origins: np.ndarray, window: int) -> np.ndarray:
    """The `window` rows that end at each origin."""
    return values[origins[:, None] + np.arange(1 - window, 1)]


def ahead(values: np.ndarray, origins: np.ndarray, horizon: int) -> np.ndarray:
    """The `horizon` rows that follow each origin."""
    return values[origins[:, None] + np.arange(1, horizon + 1)]


@dataclass
class Windows:
    """A network's inputs. They are cut a batch at a time, never all at once."""

    rows: np.ndarray  # (time, column)
    origins: np.ndarray  # the last row of each window
    steps: int
    known: np.ndarray  # (time + horizon, column): values known in advance
    known_steps: np.ndarray  # the steps ahead at which they are read
    step_table: np.ndarray | None = None  # (window, step ahead, column), in their place

    @classmethod
    def of(cls, windows: np.ndarray) -> Self:
        """An array (window, step, column), laid end to end as one series."""
        _, steps, n_columns = windows.shape
        rows = windows.reshape(-1, n_columns).astype(np.float32, copy=False)
        origins = np.arange(steps - 1, len(rows), steps)
        nothing_known = np.empty((len(rows), 0), np.float32)
        return cls(rows, origins, steps, nothing_known, np.arange(0))

    @property
    def n_columns(self) -> int:
        return self.rows.shape[1]

    @property
    def n_known(self) -> int:
        """How many values known in advance come with each window, or each step."""
        if self.step_table is not None:
            return self.step_table.shape[-1]
        return len(self.known_steps) * self.known.shape[1]

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, chosen: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some windows (window, step, column), and what is known of their future."""
        origins = self.origins[chosen]
        windows = behind(self.rows, origins, self.steps)
        if self.step_table is not None:
            return windows, self.step_table[chosen]
        known = self.known[origins[:, None] + self.known_steps]
        return windows, known.reshape(len(origins), self.n_known)


@dataclass
class History:
    """A whole series, for a model that follows it row by row."""

    values: np.ndarray  # up to the last origin
    origins: np.ndarray
    periods: list[int]
    horizon: int
    exact_periods: Sequence[float] = ()  # a year is a little more than 52 weeks


@dataclass
class Loss:
    """The mean squared or absolute error. An error that is NaN does not count."""

    name: str = "mse"
    importance: float | np.ndarray = 1.0  # of each output

    def sizes(self, errors: np.ndarray) -> np.ndarray:
        """What each error counts."""
        return errors**2 if self.name == "mse" else np.abs(errors)

    def mean(self, errors: np.ndarray) -> float:
        """The loss of errors shaped (example, output)."""
        return float(np.nanmean(self.importance * self.sizes(errors), dtype=float))

    def slope(self, errors: np.ndarray) -> np.ndarray:
        """The derivative of a batch's loss by each output."""
        slope = 2 * errors if self.name == "mse" else np.sign(errors)
        slope[np.isnan(slope)] = 0
        slope *= self.importance
        slope /= errors.size
        return slope


@dataclass
class Examples:
    """Scaled inputs and outputs, a row for each example."""

    x: Any  # an array (example, feature), or the `Windows` or `History` that it reads
    y: np.ndarray  # (example, output); NaN where there is no value
    loss: Loss = field(default_factory=Loss)
    unit: float | np.ndarray = 1.0  # of `y`, in the target's own units
    memo: dict[Any, Any] = field(default_factory=dict)  # work that all trials share
    n_cases: int | None = None  # that they stand for; by default, one each

    @property
    def rows_for_a_case(self) -> float:
        """Several steps ahead of one origin say little more than one does."""
        return len(self.y) / (self.n_cases or len(self.y))

    def with_arrays(self, x: Any, y: np.ndarray) -> Self:
        """The same examples in another form."""
        return replace(self, x=x, y=y, memo={})

    def measured(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """`x` and one column of `y`, in the rows where that column has a value."""
        rows = np.isfinite(self.y[:, output])
        return self.x[rows], self.y[rows, output]
