"""The Whale Optimization Algorithm of Mirjalili and Lewis (2016)."""

import numpy as np

from ssa_lib.optimizers.base import Array, Flight, Swarm

_ENCIRCLE_CHANCE = 0.5  # as in the paper; the other whales spiral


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
        best = x[0]
        lowest = np.inf
        for t, total in self.iterations():
            if f.min() < lowest:
                best = x[f.argmin()]
                lowest = f.min()
            r1, r2, p = self.rng.random((3, n, 1))
            reach = 2 - 2 * t / total  # falls from 2 to 0
            a = reach * (2 * r1 - 1)
            turn = self.rng.uniform(-1 - t / total, 1, (n, 1))
            others = x[self.rng.integers(n, size=n)]
            prey = np.where(np.abs(a) < 1, best, others)
            encircling = encircle(x, prey, a, 2 * r2)
            spiralling = spiral(x, best, turn)
            x, f = yield np.where(p < _ENCIRCLE_CHANCE, encircling, spiralling)
