"""The improved sparrow search of Zheng (2025), with a switch for each part.

The paper is doi 10.12677/aam.2025.141016.
"""

import math
from collections.abc import Collection

import numpy as np

from ssa_lib.errors import InputError, require_choice
from ssa_lib.optimizers.base import Array, Bounds, Flight, half_up
from ssa_lib.optimizers.ssa import SSA, regroup

PARTS = ("cat_map", "shares", "producers", "followers", "cauchy", "tent")

_FIRST_SHARE = 0.7  # of producers, at the start of the schedule
_SHARE_NOISE = 0.1  # the most that a random draw takes from the share
_FALLBACK_SHARE = 0.1  # once the schedule gives no producers
_MEAN_SCOUT_SHARE = 0.7  # over a run: the birds that the schedule leaves as scouts


def cat_map(u: float, v: float, n: int) -> Array:
    """The next `n` pairs (u, v) of Arnold's cat map."""
    pairs = np.empty((n, 2))
    for i in range(n):
        u, v = (u + v) % 1, (u + 2 * v) % 1
        pairs[i] = u, v
    return pairs


def producer_share(t: int, total: int, u: float) -> float:
    """The share of producers, which shrinks from 0.7 as the iterations pass."""
    schedule = math.tan(math.pi / 4 - math.pi * t / (4 * total))  # from 1 to 0
    share = _FIRST_SHARE * schedule - _SHARE_NOISE * u
    return share if share > 0 else _FALLBACK_SHARE


def stretch(x: Array, alpha: Array, t: int, total: int) -> Array:
    """The producers' move as printed. For a large `total` it nearly doubles `x`."""
    return x * 2 * np.exp(-4 * t / (alpha * total) ** 2)


def cauchy(x: Array, u: Array) -> Array:
    """Scale each position by one plus a Cauchy draw."""
    return x * (1 + np.tan(np.pi * (u - 0.5)))


def tent(x: Array, z: float, u: Array, n_birds: int) -> Array:
    """Scale each position by one plus the next value of a noisy tent map from `z`."""
    v = np.empty((len(x), 1))
    for i, noise in enumerate(u / n_birds):
        z = 2 * min(z, 1 - z) + noise
        v[i] = z
    return x * (1 + v)


class ISSA(SSA):
    """SSA with six changes, named in `parts`.

    With `parts=()` and the same `safety` it is SSA, draw for draw.

    Examples:
        >>> ISSA([(-5, 5)] * 2, n_birds=8, parts=["cat_map", "cauchy"]).ask().shape
        (8, 2)
    """

    title = "improved sparrow search"

    def __init__(
        self,
        bounds: Bounds,
        n_evals: int = 200,
        seed: int | None = 0,
        n_birds: int | None = None,
        safety: float = 0.6,
        parts: Collection[str] = PARTS,
        restart: bool = False,
    ) -> None:
        super().__init__(bounds, n_evals, seed, n_birds, safety, restart=restart)
        if isinstance(parts, str) or not isinstance(parts, Collection):
            raise InputError(
                f"parts={parts!r} is not allowed: give a list of names from {PARTS}."
            )
        for part in parts:
            require_choice("parts", part, PARTS)
        self.parts = set(parts)

    def start(self) -> Array:
        if "cat_map" not in self.parts:
            return super().start()
        u = cat_map(self.rng.random(), self.rng.random(), self.n_birds * self.d)[:, 0]
        return self.low + u.reshape(self.n_birds, self.d) * (self.high - self.low)

    def cost(self) -> float:
        """Exact for all parts and for none. A mutation reaches about half the flock."""
        n = self.n_birds
        moves: float
        if "followers" in self.parts:
            moves = n
        elif "shares" in self.parts:
            moves = (1 + _MEAN_SCOUT_SHARE) * n
        else:
            moves = super().cost()
        mutations = self.parts & {"cauchy", "tent"}
        return moves + n * len(mutations) / 2

    def forage(self, n: int, alpha: Array, t: int, total: int) -> Array:
        if "producers" in self.parts:
            return stretch(self.memory[:n], alpha, t, total)
        return super().forage(n, alpha, t, total)

    def iterate(self, t: int, total: int) -> Flight:
        shares = self.producers, self.scouts
        if "shares" in self.parts:
            share = producer_share(t, total, self.rng.random())
            shares = share, 1 - share
        move = self.move_together if "followers" in self.parts else self.take_turns
        yield from move(*self.head_counts(*shares), t, total)
        yield from self.mutate()

    def move_together(
        self, n_producers: int, n_scouts: int, t: int, total: int
    ) -> Flight:
        """All roles move before the flock is evaluated, and every move is accepted."""
        best = self.memory[0]
        worst = self.memory[-1]
        half = n_producers + half_up((self.n_birds - n_producers) / 2)
        lead = self.produce(n_producers, t, total)
        z = self.rng.standard_normal((half - n_producers, 1))
        near = regroup(self.memory[n_producers:half], best, z)
        far = self.starving(half, worst)
        moves = np.concatenate([lead, near, far])

        scouts = self.rng.permutation(self.n_birds)[:n_scouts]
        beta = self.rng.standard_normal((n_scouts, 1))
        moves[scouts] = self.scout(scouts, worst, beta)
        self.memory, self.fitness = yield moves
        self.latest = self.memory.copy()
        self.latest_fitness = self.fitness.copy()

    def mutate(self) -> Flight:
        """Cauchy mutation for birds better than the mean, and tent for the rest.

        A mutation is kept when it is better.
        """
        finite = self.fitness[np.isfinite(self.fitness)]
        mean = (finite / len(finite)).sum()  # dividing first cannot overflow
        good = self.fitness < mean
        birds = np.where(good, "cauchy" in self.parts, "tent" in self.parts)
        if birds.any():
            u = self.rng.random(self.n_birds)
            moves = cauchy(self.memory, u[:, None])
            z = self.rng.random()
            moves[~good] = tent(self.memory[~good], z, u[~good], self.n_birds)
            self.latest[birds], self.latest_fitness[birds] = yield moves[birds]
            self.remember()
