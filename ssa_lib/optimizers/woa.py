"""The Whale Optimization Algorithm of Mirjalili and Lewis (2016)."""

import numpy as np

from ssa_lib.optimizers.base import Array, Flight, Swarm


def encircle(x: Array, prey: Array, a: Array, c: Array) -> Array:
    """Close in on the prey, or for abs(a) above 1 overshoot it."""
    return prey - a * np.abs(c * prey - x)


def spiral(x: Array, best: Array, turn: Array) -> Array:
    """Swim along a logarithmic spiral around the best point."""
    return best + np.abs(best - x) * np.exp(turn) * np.cos(2 * np.pi * turn)


class WOA(Swarm):
    """Whales that encircle or spiral, and accept every move.

    Examples:
        >>> WOA([(-5, 5)] * 2, n_birds=8).ask().shape
        (8, 2)
    """

    title = "whale optimisation"

    def fly(self) -> Flight:
        n = self.n_birds
        x, f = yield self.uniform(n)
        best, lowest = x[0], np.inf
        for t, total in self.iterations():
            if f.min() < lowest:
                best, lowest = x[f.argmin()], f.min()
            r1, r2, p = self.rng.random((3, n, 1))
            a, turn = (
                (2 - 2 * t / total) * (2 * r1 - 1),
                self.rng.uniform(-1 - t / total, 1, (n, 1)),
            )
            prey = np.where(np.abs(a) < 1, best, x[self.rng.integers(n, size=n)])
            x, f = yield np.where(
                p < 0.5, encircle(x, prey, a, 2 * r2), spiral(x, best, turn)
            )
