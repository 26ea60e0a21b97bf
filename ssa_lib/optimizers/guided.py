"""Guided sparrow search: this project's variant, not a published algorithm."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ssa_lib.optimizers.base import Array, Flight, Optimizer, as_losses


class Guided(Optimizer):
    """Sparrow moves built from differences between birds, screened by a surrogate."""

    def __init__(
        self,
        bounds: Any,
        n_evals: int = 200,
        seed: int | None = 0,
        n_birds: int = 10,
        snap: Callable[[Array], Array] = np.asarray,
        categories: Any = None,
    ) -> None:
        super().__init__(bounds, n_evals, seed)
        self.n_birds, self.snap, self.key = n_birds, snap, int(self.rng.integers(2**32))
        cells = self.rng.random((n_birds, self.d)).argsort(axis=0)
        self.design = (cells + self.rng.random(cells.shape)) / n_birds

    def fly(self) -> Flight:
        points, values = np.empty((0, self.d)), np.empty(0)
        while True:
            x, f = yield self.propose(points, values, points[:0])[None]
            points, values = np.concatenate([points, x]), np.concatenate([values, f])

    def propose(self, points: Array, values: Array, pending: Array) -> Array:
        """The next point: a function of the seed and the arguments alone."""
        span, values, n = self.high - self.low, as_losses(values), len(points) + len(pending)
        rng = np.random.default_rng([self.key, n])
        if n < self.n_birds or np.isfinite(values).sum() < 3:
            return self.low + span * (self.design[n] if n < self.n_birds else rng.random(self.d))
        order = values.argsort(kind="stable")[: min(60, np.isfinite(values).sum())]
        x, y = (points[order] - self.low) / span, np.log(np.arange(len(order)) + 3.0)
        flock = x[: self.n_birds]
        a, b, c = flock[rng.integers(len(flock), size=(3, 40))]
        jumps = 0.1 * rng.standard_cauchy(a.shape) * (rng.random(a.shape) < 0.3)
        moves = np.concatenate([a + 0.6 * (b - c), x[0] + flock.std(axis=0) * rng.normal(size=a.shape), x[0] + jumps])
        moves = self.snap(self.low + span * np.abs((moves + 1) % 2 - 1))
        unit = (moves - self.low) / span
        weights = np.linalg.lstsq(cdist(x, x) ** 3 + 1, y)[0]
        guess = (cdist(unit, x) ** 3 + 1) @ weights
        gap = cdist(unit, (np.concatenate([points, pending]) - self.low) / span).min(axis=1)
        return moves[(guess.argsort().argsort() - 0.3 * gap.argsort().argsort() + 1e3 * (gap < 1e-9)).argmin()]
