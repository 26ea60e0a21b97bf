"""The likeliest values of what a row lacks, given all that it has.

The columns are taken to be jointly normal. So a missing reading follows from the other
inputs and its own past, and an absent past from the present.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from ssa_lib.models.geometry import evenly

_MOST_ROWS = 4000
_ROUNDS = 2  # of filling the rows and learning from them
_NOISE = 1e-3  # of a column's variance, so that a copied column does no harm
_DRAWS = 8


@dataclass
class Filler:
    mean: np.ndarray
    spread: np.ndarray
    precision: np.ndarray  # the inverse of the columns' correlation matrix

    @staticmethod
    def sample(rows: np.ndarray) -> np.ndarray:
        """As many of these rows as are worth learning from."""
        return np.sort(evenly(rows)[:_MOST_ROWS])

    @classmethod
    def fit(cls, x: np.ndarray) -> Self:
        from sklearn.covariance import oas

        rows = np.ma.masked_invalid(x)
        spread = np.where(rows.ptp(axis=0).filled(0) > 0, rows.std(axis=0).data, 1)
        identity = np.eye(x.shape[1])
        self = cls(rows.mean(axis=0).filled(0), spread, identity)
        for _ in range(_ROUNDS):
            scaled = (self.fill(rows.data) - self.mean) / self.spread
            correlation, _ = oas(scaled, assume_centered=True)
            self.precision = np.linalg.inv(correlation + _NOISE * identity)
        return self

    def _gaps(
        self, x: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Rows that lack the same columns, those, and the root of their precision."""
        missing = np.isnan(x)
        alike: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(missing.any(axis=1)).tolist():
            alike.setdefault(missing[row].tobytes(), []).append(row)
        for rows in alike.values():
            columns = np.flatnonzero(missing[rows[0]])
            root = cholesky(self.precision[np.ix_(columns, columns)])
            yield np.array(rows), columns, root

    def surprises(self, x: np.ndarray) -> np.ndarray:
        """How many deviations each value lies from what the rest of its row implies."""
        scaled = (x - self.mean) / self.spread
        return np.abs(scaled @ self.precision) / np.sqrt(np.diag(self.precision))

    def fill(self, x: np.ndarray) -> np.ndarray:
        """The rows, with the expected value in place of each NaN."""
        return self._filled(x, np.zeros((x.shape[1], 1)))[0]

    def draws(self, x: np.ndarray) -> np.ndarray:
        """The rows with some other likely values: (draw, row, column)."""
        noise = np.random.default_rng(0).normal(size=(x.shape[1], _DRAWS))
        noise /= np.sqrt(np.mean(noise**2, axis=1, keepdims=True))
        return self._filled(x, noise)

    def _filled(self, x: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """A copy of the rows for each column of standard normal `noise`."""
        filled = np.repeat(x[None], noise.shape[1], axis=0)
        for rows, columns, root in self._gaps(x):
            present = np.nan_to_num((x[rows] - self.mean) / self.spread)
            expected = -cho_solve((root, False), self.precision[columns] @ present.T).T
            scaled = expected + solve_triangular(root, noise[columns]).T[:, None]
            values = self.mean[columns] + self.spread[columns] * scaled
            filled[:, rows[:, None], columns] = values
        return filled
