"""Particle swarm optimisation, with the usual constriction constants."""

import numpy as np

from ssa_lib.optimizers.base import Array, Flight, Swarm

# The constriction factor 2 / (φ - 2 + √(φ² - 4φ)) for φ = 4.1, and φ / 2 times it
INERTIA = 0.7298
PULL = 1.49618


def accelerate(
    v: Array, x: Array, own_best: Array, best: Array, r1: Array, r2: Array
) -> Array:
    """The next velocity: part of the last one, plus a pull toward two memories."""
    return INERTIA * v + PULL * r1 * (own_best - x) + PULL * r2 * (best - x)


class PSO(Swarm):
    """Particles that start at rest, drawn to their own best point and the swarm's.

    Examples:
        >>> PSO([(-5, 5)] * 2, n_birds=8).ask().shape
        (8, 2)
    """

    title = "particle swarm"

    def fly(self) -> Flight:
        x, fitness = yield self.uniform(self.n_birds)
        memory = x.copy()
        v = np.zeros_like(x)
        while True:
            r1, r2 = self.rng.random((2, *x.shape))
            v = accelerate(v, x, memory, memory[fitness.argmin()], r1, r2)
            x, f = yield x + v
            better = f < fitness
            memory[better] = x[better]
            fitness[better] = f[better]
