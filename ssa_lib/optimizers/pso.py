"""Particle swarm optimisation, with the usual constriction constants."""

import numpy as np

from ssa_lib.optimizers.base import Array, Flight, Swarm

INERTIA, PULL = 0.7298, 1.49618


def accelerate(
    v: Array, x: Array, own_best: Array, best: Array, r1: Array, r2: Array
) -> Array:
    """The next velocity: part of the last one, plus a pull toward each of two memories."""
    return INERTIA * v + PULL * r1 * (own_best - x) + PULL * r2 * (best - x)


class PSO(Swarm):
    """Particles that start at rest and are drawn to their own best point and the swarm's.

    Examples:
        >>> PSO([(-5, 5)] * 2, n_birds=8).ask().shape
        (8, 2)
    """

    title = "particle swarm"

    def fly(self) -> Flight:
        x, fitness = yield self.uniform(self.n_birds)
        memory, v = x.copy(), np.zeros_like(x)
        while True:
            v = accelerate(
                v, x, memory, memory[fitness.argmin()], *self.rng.random((2, *x.shape))
            )
            x, f = yield x + v
            better = f < fitness
            memory[better], fitness[better] = x[better], f[better]
