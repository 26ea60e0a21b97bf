"""The Sparrow Search Algorithm of Xue and Shen (2020).

The paper is doi 10.1080/21642583.2019.1708830. Each move is a function of positions
(one bird a row), ranks and random draws. A draw or rank that a bird's coordinates share
is a column.
"""

import numpy as np
from scipy.spatial.distance import pdist

from ssa_lib.errors import require_share
from ssa_lib.optimizers.base import Array, Bounds, Flight, Swarm, half_up

_LARGEST_EXPONENT = 50.0  # keeps a starving bird's move from overflowing
_EPSILON = 1e-50  # the paper's ε, which avoids a division by zero
_RESTART_EVERY = 5  # iterations between checks for a collapsed flock
_COLLAPSED = 0.05  # the birds' mean distance apart, in the unit cube
_REDRAWN_SHARE = 0.3  # of the followers


def forage(p: Array, rank: Array, alpha: Array, total: int) -> Array:
    """A producer that feels safe shrinks toward the origin."""
    return p * np.exp(-rank / (alpha * total))


def starve(p: Array, worst: Array, rank: Array, q: Array) -> Array:
    """A follower in the worse half leaves for a place near the origin."""
    return q * np.exp(np.minimum((worst - p) / rank**2, _LARGEST_EXPONENT))


def follow(p: Array, leader: Array, signs: Array) -> Array:
    """A follower in the better half lands on the diagonal through the leader."""
    return leader + (signs * np.abs(p - leader)).sum(axis=1, keepdims=True) / p.shape[1]


def regroup(p: Array, best: Array, beta: Array) -> Array:
    """A scout lands around the best memory."""
    return best + beta * np.abs(p - best)


def escape(p: Array, worst: Array, gap: float, k: Array) -> Array:
    """A scout that holds the best memory steps aside.

    `gap` is its value minus the worst value.
    """
    return p + k * np.abs(p - worst) / (gap + _EPSILON)


class SSA(Swarm):
    """Sparrow search as its authors' code runs it.

    It is biased toward the origin and the main diagonal.

    Args:
        safety: The threshold ST. Producers forage while the alarm value is below
            it, and flee otherwise.
        producers, scouts: The shares of the flock in these roles.
        restart: Every 5 iterations, redraw 30% of the followers if the flock has
            collapsed.

    Examples:
        >>> flock = SSA([(-5, 5)] * 2, n_evals=400, seed=0)
        >>> for _ in range(60):
        ...     points = flock.ask()
        ...     flock.tell(points, (points**2).sum(axis=1))
        >>> bool(flock.fitness.min() < 1e-6)
        True
    """

    title = "sparrow search"

    def __init__(
        self,
        bounds: Bounds,
        n_evals: int = 200,
        seed: int | None = 0,
        n_birds: int | None = None,
        safety: float = 0.8,
        producers: float = 0.2,
        scouts: float = 0.1,
        restart: bool = False,
    ) -> None:
        super().__init__(bounds, n_evals, seed, n_birds)
        require_share("safety", safety)
        require_share("producers", producers)
        require_share("scouts", scouts)
        self.safety = safety
        self.producers = producers
        self.scouts = scouts
        self.restart = restart
        self.rank = np.arange(1.0, self.n_birds + 1)[:, None]

    def fly(self) -> Flight:
        self.memory, self.fitness = yield self.start()
        self.latest = self.memory.copy()
        self.latest_fitness = self.fitness.copy()
        for count, (t, total) in enumerate(self.iterations(), 1):
            self.sort()
            yield from self.iterate(t, total)
            if self.restart and count % _RESTART_EVERY == 0:
                yield from self.redraw()

    def start(self) -> Array:
        """The first positions."""
        return self.uniform(self.n_birds)

    def cost(self) -> float:
        """Evaluations an iteration."""
        _, n_scouts = self.head_counts(self.producers, self.scouts)
        return self.n_birds + n_scouts

    def head_counts(self, producers: float, scouts: float) -> tuple[int, int]:
        """Shares as numbers of birds, with at least one in each role."""
        n = self.n_birds
        n_producers = min(max(half_up(producers * n), 1), n - 1)
        n_scouts = max(half_up(scouts * n), 1)
        return n_producers, n_scouts

    def sort(self) -> None:
        """Put the birds in order of rank, best first."""
        order = self.fitness.argsort(kind="stable")
        self.memory = self.memory[order]
        self.fitness = self.fitness[order]
        self.latest = self.latest[order]
        self.latest_fitness = self.latest_fitness[order]

    def iterate(self, t: int, total: int) -> Flight:
        """One iteration of a sorted flock."""
        n_producers, n_scouts = self.head_counts(self.producers, self.scouts)
        yield from self.take_turns(n_producers, n_scouts, t, total)

    def take_turns(self, n_producers: int, n_scouts: int, t: int, total: int) -> Flight:
        """The roles move and are evaluated in turn. Then the birds remember."""
        x = self.latest
        f = self.latest_fitness
        worst = x[-1].copy()
        x[:n_producers], f[:n_producers] = yield self.produce(n_producers, t, total)

        half = max(self.n_birds // 2, n_producers)
        signs = np.where(self.rng.random((half - n_producers, self.d)) < 0.5, -1.0, 1.0)
        near = follow(self.memory[n_producers:half], x[f.argmin()], signs)
        far = self.starving(half, worst)
        x[n_producers:], f[n_producers:] = yield np.concatenate([near, far])

        scouts = self.rng.permutation(self.n_birds)[:n_scouts]
        beta = self.rng.standard_normal((n_scouts, self.d))
        x[scouts], f[scouts] = yield self.scout(scouts, worst, beta)
        self.remember()

    def remember(self) -> None:
        """Let each bird keep its latest trial if that is better."""
        better = self.latest_fitness < self.fitness
        self.memory[better] = self.latest[better]
        self.fitness[better] = self.latest_fitness[better]

    def produce(self, n: int, t: int, total: int) -> Array:
        """The moves of the best `n` birds."""
        if self.rng.random() < self.safety:
            alpha = 1 - self.rng.random((n, 1))  # never 0
            return self.forage(n, alpha, t, total)
        return self.memory[:n] + self.rng.standard_normal((n, 1))

    def forage(self, n: int, alpha: Array, t: int, total: int) -> Array:
        """The producers' moves when there is no alarm."""
        return forage(self.memory[:n], self.rank[:n], alpha, total)

    def starving(self, first: int, worst: Array) -> Array:
        """The moves of the birds from index `first` on."""
        q = self.rng.standard_normal((self.n_birds - first, 1))
        return starve(self.memory[first:], worst, self.rank[first:], q)

    def scout(self, birds: Array, worst: Array, beta: Array) -> Array:
        """The moves of the birds that sense danger."""
        p = self.memory[birds]
        k = self.rng.uniform(-1, 1, (len(birds), 1))
        moves = regroup(p, self.memory[0], beta)
        is_best = self.fitness[birds] == self.fitness[0]
        if is_best.any():
            finite = self.fitness[np.isfinite(self.fitness)]
            gap = finite[0] - finite[-1] if len(finite) else 0.0
            moves[is_best] = escape(p, worst, gap, k)[is_best]
        return moves

    def redraw(self) -> Flight:
        """If the flock has collapsed, scatter some of the followers."""
        if pdist(self.memory / (self.high - self.low)).mean() < _COLLAPSED:
            self.sort()
            n_producers, _ = self.head_counts(self.producers, self.scouts)
            followers = np.arange(n_producers, self.n_birds)
            count = max(1, half_up(_REDRAWN_SHARE * len(followers)))
            birds = self.rng.permutation(followers)[:count]
            self.latest[birds], self.latest_fitness[birds] = yield self.uniform(count)
            self.memory[birds] = self.latest[birds]
            self.fitness[birds] = self.latest_fitness[birds]
