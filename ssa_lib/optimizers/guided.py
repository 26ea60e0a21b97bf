"""Guided sparrow search: this project's variant, not a published algorithm."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ssa_lib.errors import require_count
from ssa_lib.optimizers.base import Array, Flight, Optimizer, as_losses, counted
from ssa_lib.optimizers.surrogate import Settings, Surrogate

_MOVES = 50  # candidates from a role at a time
_FEWEST = 4  # results that a surrogate needs
_EARLY = 40  # until this many results both surrogates learn from each, and no scout flies alone


def produce(flock: Array, n: int, rng: np.random.Generator) -> Array:
    """Producers: a bird plus part of the difference between two others."""
    a, b, c = flock[rng.integers(len(flock), size=(3, n))]
    return a + rng.uniform(0.3, 1, (n, 1)) * (b - c)


def follow(leader: Array, flock: Array, n: int, rng: np.random.Generator) -> Array:
    """Followers: a Gaussian cloud around the leader, shaped like the flock, at many scales."""
    spread = (flock - flock.mean(axis=0)) / np.sqrt(len(flock))
    blur = (
        0.3 * np.sqrt((spread**2).sum(axis=0)) * rng.standard_normal((n, len(leader)))
    )
    return leader + (
        rng.standard_normal((n, len(flock))) @ spread + blur
    ) * 10 ** rng.uniform(-1.5, 0.2, (n, 1))


def scout(best: Array, n: int, rng: np.random.Generator, alone: bool = False) -> Array:
    """Scouts: Cauchy jumps in a few coordinates of the unit cube. One that flies `alone` jumps far, in just one."""
    d = len(best)
    moved = rng.random((n, d)) < (0 if alone else 1 / d)
    moved[np.arange(n), rng.integers(d, size=n)] = True
    angle = rng.uniform(0.6 if alone else 0, np.pi / 2, (n, d))
    return best + moved * np.copysign(0.1 * np.tan(angle), rng.random((n, d)) - 0.5)


class Guided(Optimizer):
    """Sparrow moves that favour no place in the box, screened by a surrogate so that only the best is evaluated.

    Turns alternate between two views. The near view models the points around the best one, and refines it.
    The wide view models good points that lie apart, and keeps its distance from everything already tried.

    Args:
        n_birds: The size of the first Latin hypercube, and of the flock of best points that shapes the moves.
        snap: Moves rows to the points that would really be evaluated, as rounding does for integers.
        categories: For each coordinate, its number of unordered choices, or 0.

    Examples:
        >>> flock, tried = Guided([(-5, 5)], seed=0), []
        >>> for _ in range(20):
        ...     tried.append(x := flock.ask().item())
        ...     flock.tell([[x]], [(x - 3) ** 2])
        >>> min(abs(x - 3) for x in tried) < 0.01
        True
    """

    title = "ssa-lib's own variant"

    def __init__(
        self,
        bounds: Any,
        n_evals: int = 200,
        seed: int | None = 0,
        n_birds: int = 10,
        snap: Callable[[Array], Array] = np.asarray,
        categories: Any = 0,
    ) -> None:
        super().__init__(bounds, n_evals, seed)
        require_count("n_birds", n_birds, 2)
        self.n_birds, self.snap, self.categories = (
            n_birds,
            snap,
            np.broadcast_to(categories, self.d),
        )
        self.span, self.key = self.high - self.low, int(self.rng.integers(2**32))
        cells = self.rng.random((n_birds, self.d)).argsort(axis=0)
        self.hypercube = (cells + self.rng.random(cells.shape)) / n_birds
        width = np.maximum(self.categories, 1).sum()
        # A cache that never changes a proposal: the last history, and both views' settings after its prefixes.
        self._history, self._fits = (
            np.empty((0, self.d + 1)),
            dict[tuple[int, int], tuple[Surrogate, Array]](),
        )
        self._unlearnt = (
            _FEWEST,
            [Settings(np.zeros((width, width)), np.eye(width))] * 2,
        )
        self._learnt: deque[tuple[int, list[Settings]]] = deque(maxlen=64)

    def spending(self) -> str:
        iterations = max(0, self.n_evals - self.n_birds)
        return f"{self.n_birds} birds, {counted(iterations, 'one-move iteration')}, {super().spending()}"

    def fly(self) -> Flight:
        points, values = np.empty((0, self.d)), np.empty(0)
        while True:
            x, f = yield self.propose(points, values, points[:0])[None]
            points, values = np.concatenate([points, x]), np.concatenate([values, f])

    def propose(self, points: Array, values: Array, pending: Array) -> Array:
        """The next point, given the results so far and the points still running. It depends on nothing else."""
        n, values = len(points) + len(pending), as_losses(values)
        rng = np.random.default_rng([self.key, n])
        if n < self.n_birds or np.isfinite(values).sum() < _FEWEST:
            return self._place(
                self.hypercube[[n]] if n < self.n_birds else rng.random((1, self.d))
            )[0]
        history, wide = (
            np.column_stack([(points - self.low) / self.span, values]),
            n % 2,
        )
        surrogate, flock = self._fit(len(points), wide, self._learn(history))
        running = self._features((pending - self.low) / self.span)
        taken, room = (
            np.concatenate([self._features(history[:, :-1]), running]),
            self._room(n) if wide else 1e-12,
        )

        def screen(moves: Array) -> tuple[float, Array]:
            """The most promising move and its promise, which is negative if every move is too near a taken point."""
            if self.categories.any():
                moves = np.where(
                    (self.categories > 0) & (rng.random(moves.shape) < 0.2),
                    rng.random(moves.shape),
                    moves,
                )
            stops = (
                rng.random((len(moves), 1)) < 0.3
            )  # at a wall, where an optimum may lie; the other moves bounce
            moves = (
                self._place(
                    np.where(stops, moves.clip(0, 1), np.abs((moves + 1) % 2 - 1))
                )
                - self.low
            ) / self.span
            features = self._features(moves)
            gap = cdist(features, taken).min(axis=1)
            merit = np.where(
                gap > room,
                surrogate.promise(features, running),
                gap.round(12) - room - 1,
            )
            return merit.max(), moves[merit.argmax()]

        merit, leader = (
            screen(scout(flock[0], 5, rng, alone=True))
            if n > _EARLY and n % 5 == 0
            else (-1, flock[0])
        )
        if merit < 0:
            moves = [
                produce(flock, _MOVES, rng),
                scout(flock[0], _MOVES, rng),
                follow(flock[0], flock, _MOVES, rng),
            ]
            merit, leader = screen(np.concatenate(moves))
            for _ in range(2):
                better, follower = screen(follow(leader, flock, _MOVES, rng))
                if better > merit:
                    merit, leader = better, follower
        if merit < 0:  # the neighbourhood is used up, as happens among integers
            leader = screen(rng.random((10 * _MOVES, self.d)))[1]
        return self._place(leader[None])[0]

    def _place(self, unit: Array) -> Array:
        return self.snap(self.low + self.span * unit)

    def _room(self, n: int) -> float:
        """How far apart the wide view keeps its points. It shrinks as results come in."""
        return np.sqrt(self.d) * min(0.1, 5 / n**1.3)

    def _features(self, x: Array) -> Array:
        """Points with each category as one-hot columns, so that all its choices are equally far apart."""
        if not self.categories.any():
            return x
        hot = [
            np.eye(k)[np.minimum(x[:, j] * k, k - 1).astype(int)] / 2
            for j, k in enumerate(self.categories)
            if k
        ]
        return np.hstack([x[:, self.categories == 0], *hot])

    def _learn(self, history: Array) -> list[Settings]:
        """Both views' settings after a step for each shorter prefix of the history, reusing the steps still valid."""
        shared = min(len(history), len(self._history))
        shared = int(
            np.append(
                (history[:shared] == self._history[:shared]).all(axis=1), False
            ).argmin()
        )
        if shared < len(self._history):
            self._fits.clear()
            while self._learnt and self._learnt[-1][0] > shared:
                self._learnt.pop()
        self._history = history
        start, settings = self._learnt[-1] if self._learnt else self._unlearnt
        for n in range(start, len(history)):
            settings = [
                self._fit(n, wide, settings)[0].learn(stiffness)
                if n <= _EARLY or n % 2 == wide
                else settings[wide]
                for wide, stiffness in enumerate((3, 8))
            ]
            self._learnt.append((n + 1, settings))
            self._fits.clear()
        return settings

    def _fit(
        self, n: int, wide: int, settings: list[Settings]
    ) -> tuple[Surrogate, Array]:
        """One view's surrogate of the first `n` results, and its flock. A failure counts as the worst result."""
        if (n, wide) not in self._fits:
            ranked = self._history[self._history[:n, -1].argsort(kind="stable")]
            x, values = self._features(ranked[:, :-1]), ranked[:, -1]
            values = np.minimum(
                values, values.max(where=np.isfinite(values), initial=-1e300)
            )
            chosen = np.arange(0)
            if wide:  # drop each point that has a better one within its room
                crowded = np.tril(cdist(x[:200], x[:200]) < self._room(n), -1).any(
                    axis=1
                )
                chosen = np.flatnonzero(~crowded)[:70]
            flock = ranked[chosen]
            if len(chosen) < _FEWEST:
                distances = (((x - x[0]) @ settings[wide].metric) ** 2).sum(axis=1)
                chosen, flock = (
                    np.sort(
                        distances.argsort(kind="stable")[: min(16 + 2 * self.d, 60)]
                    ),
                    ranked,
                )
            surrogate = Surrogate(x[chosen], values[chosen], settings[wide])
            self._fits[n, wide] = surrogate, flock[: self.n_birds, :-1]
        return self._fits[n, wide]
