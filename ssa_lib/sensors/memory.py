"""What a sensor remembers of each input: its means over blocks of earlier rows.

The first block is the row itself. Single lags follow, and then blocks that double in
length. Every kind of memory that the search tries is a weighted mean of these blocks.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ssa_lib.models.family import Params

KINDS = ("none", "lags", "blocks", "exponential")
_DOUBLINGS = 2 ** np.arange(8)  # so the longest memory is 128 rows
_MOST_SINGLE_LAGS = 32
_MOST_COLUMNS = (400, 1200)  # blocks times inputs: one for each row, within these
_MOST_CELLS = 20_000_000  # columns times rows
_HALF_LIVES = (1 / 32, 1 / 8, 1 / 2)  # of the reach
_ENOUGH = 0.5  # of a block's steps must have a reading, or its mean is unknown


@dataclass
class Memory:
    """Arrays of what is remembered are shaped (row, block, input)."""

    ends: list[int]  # the oldest lag in each block
    totals: bool = False  # whether a last block holds the sums since the batch began

    @classmethod
    def of_lags(cls, lags: int, grouped: bool) -> Self:
        return cls(list(range(lags + 1)), totals=grouped and lags > 0)

    @classmethod
    def affordable(
        cls, reach: float, n_rows: int, n_inputs: int, grouped: bool
    ) -> Self:
        """As many single lags as there is room for. A wide table gets no memory."""
        most_columns = min(np.clip(n_rows, *_MOST_COLUMNS), _MOST_CELLS / n_rows)
        most_blocks = most_columns / n_inputs
        doublings = _DOUBLINGS[reach >= _DOUBLINGS].tolist()
        for singles in reversed(doublings):
            ends = sorted({*range(singles), *doublings})
            if singles <= _MOST_SINGLE_LAGS and len(ends) <= most_blocks:
                return cls(ends, totals=grouped)
        return cls([0])

    @property
    def reach(self) -> int:
        return self.ends[-1]

    @property
    def n_blocks(self) -> int:
        return len(self.ends) + self.totals

    @property
    def lengths(self) -> np.ndarray:
        """The steps in each block but the totals."""
        return np.diff(self.ends, prepend=-1)

    def enough_for(self, configurations: list[Params]) -> "Memory":
        """Without the last blocks, if none of these configurations reads them."""
        weights = np.hstack([self.weights(params) for params in configurations])
        read = weights.sum(axis=1) > 0
        last = np.flatnonzero(read[: len(self.ends)])[-1]
        return Memory(self.ends[: last + 1], self.totals and bool(read[-1]))

    def weights(self, params: Params) -> np.ndarray:
        """How a model's columns are made of the blocks, shaped (block, column)."""
        if "memory" not in params:
            return np.eye(self.n_blocks)
        kind = params["memory"]
        reach = 0 if kind == "none" else params["reach"]
        ends = np.array(self.ends)
        if kind == "exponential":
            middles = ends - (self.lengths - 1) / 2
            half_lives = reach * np.array(_HALF_LIVES)
            fading = 0.5 ** (middles[:, None] / half_lives)
            kernels = np.column_stack([ends == 0, fading])
        elif kind == "blocks":
            doubling = np.searchsorted([0, *_DOUBLINGS], ends)
            kernels = np.equal.outer(doubling, np.unique(doubling))
        else:
            kernels = np.eye(len(ends))
        weights = kernels * (self.lengths * (ends <= reach))[:, None]
        weights = weights[:, weights.any(axis=0)]
        weights = weights / weights.sum(axis=0)
        if not self.totals:
            return weights
        weights = np.vstack([weights, np.zeros(weights.shape[1])])
        if params["totals"]:
            weights = np.column_stack([weights, np.eye(self.n_blocks)[-1]])
        return weights

    def recall(
        self, steps: np.ndarray, readings: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """The blocks of some `rows` of one run. What is unknown is NaN.

        `steps` numbers the run's rows, and skips the numbers of absent ones.
        """
        oldest_first = np.array([*reversed(self.ends), -1])
        edges = np.searchsorted(steps, steps[rows, None] - oldest_first)
        present = ~np.isnan(readings)
        sums = _sums_between(np.where(present, readings, 0), edges)[:, ::-1]
        counts = _sums_between(present.astype(np.int32), edges)[:, ::-1]
        return _means(sums, counts, self.lengths[:, None])


def totals(steps: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """Each input's sum since step 0. A missing reading counts as the mean so far."""
    lengths = steps[:, None] + 1
    counts = np.cumsum(~np.isnan(readings), axis=0)
    return lengths * _means(np.nancumsum(readings, axis=0), counts, lengths)


def _means(sums: np.ndarray, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.where(counts >= _ENOUGH * lengths, sums / np.maximum(counts, 1), np.nan)


def _sums_between(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each row of `edges`, the sum of the values from each edge up to the next."""
    padded = np.vstack([values, np.zeros_like(values[:1])])
    sums = np.add.reduceat(padded, edges.ravel()).reshape(*edges.shape, -1)[:, :-1]
    sums[np.diff(edges) == 0] = 0  # reduceat gives the next value for an empty span
    return sums
