"""Guided sparrow search: this project's variant, not a published algorithm.

Its constants are therefore our own choices. Lengths are in the unit cube.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from ssa_lib.errors import require_count
from ssa_lib.optimizers.base import Array, Bounds, Flight, Optimizer, as_losses, counted
from ssa_lib.optimizers.surrogate import Settings, Surrogate

# The moves
_PRODUCER_STEP = (0.3, 1)  # the range of the share of the difference that is added
_FOLLOWER_BLUR = 0.3  # of the flock's spread, so that a flat flock can leave its plane
_FOLLOWER_LOG_SCALE = (-1.5, 0.2)  # clouds from 0.03 to 1.6 times the flock's size
_SCOUT_SCALE = 0.1  # the median length of a jump
_LONE_SCOUT_ANGLE = 0.6  # radians: a lone scout jumps at least 0.1 tan(0.6) = 0.07
_REDRAW_CHANCE = 0.2  # for each category, whose choices have no neighbours
_STOP_CHANCE = 0.3  # at a wall, where an optimum may lie; the other moves bounce

# A turn
_MOVES = 50  # candidates from a role at a time
_FOLLOWER_ROUNDS = 2  # further clouds, each around the best candidate so far
_RANDOM_MOVES = 500  # candidates once the neighbourhood is used up
_LONE_SCOUT_EVERY = 5  # turns
_LONE_SCOUT_MOVES = 5  # few, so that the surrogate cannot keep the scout at home
_FEWEST = 4  # results that a surrogate needs
_EARLY = 40  # up to this many results both views learn from each, and no scout is alone

# The two views. The cost of a fit grows with the cube of its points, so they are few.
_NEAR, _WIDE = 0, 1
_STIFFNESS = {_NEAR: 3, _WIDE: 8}  # how hard each resists a rotated metric
_NEAR_POINTS = 16
_NEAR_POINTS_A_DIMENSION = 2
_MOST_NEAR_POINTS = 60
_WIDE_POOL = 200  # the best results, among which the wide view chooses
_MOST_WIDE_POINTS = 70
_LARGEST_SPACING = 0.1  # of the cube's diagonal
_SPACING_SCALE = 5  # after about 20 results, the spacing is 5 / n**1.3 of the diagonal
_SPACING_DECAY = 1.3

_DECIMALS = 12  # distances that agree to this many decimals count as equal
_SAME_POINT = 1e-12
_LOWEST_VALUE = -1e300
_CACHED_STEPS = 64  # a change further back in the history means learning afresh


def produce(flock: Array, n: int, rng: np.random.Generator) -> Array:
    """Producers: a bird plus part of the difference between two others."""
    a, b, c = flock[rng.integers(len(flock), size=(3, n))]
    return a + rng.uniform(*_PRODUCER_STEP, (n, 1)) * (b - c)


def follow(leader: Array, flock: Array, n: int, rng: np.random.Generator) -> Array:
    """Followers: Gaussian clouds of many sizes at the leader, shaped like the flock."""
    deviations = (flock - flock.mean(axis=0)) / np.sqrt(len(flock))
    spread = np.sqrt((deviations**2).sum(axis=0))
    blur = _FOLLOWER_BLUR * spread * rng.standard_normal((n, len(leader)))
    cloud = rng.standard_normal((n, len(flock))) @ deviations + blur
    scale = 10 ** rng.uniform(*_FOLLOWER_LOG_SCALE, (n, 1))
    return leader + cloud * scale


def scout(best: Array, n: int, rng: np.random.Generator, alone: bool = False) -> Array:
    """Scouts: Cauchy jumps in a few coordinates of the unit cube.

    One that flies `alone` jumps far, in just one.
    """
    d = len(best)
    chance = 0 if alone else 1 / d
    moved = rng.random((n, d)) < chance
    moved[np.arange(n), rng.integers(d, size=n)] = True
    least_angle = _LONE_SCOUT_ANGLE if alone else 0
    length = _SCOUT_SCALE * np.tan(rng.uniform(least_angle, np.pi / 2, (n, d)))
    side = rng.random((n, d)) - 0.5
    return best + moved * np.copysign(length, side)


class Guided(Optimizer):
    """Sparrow moves that favour no place in the box, screened by a surrogate.

    Only the most promising move is evaluated. Turns alternate between two views. The
    near view models the points around the best one, and refines it. The wide view
    models good points that lie apart, and keeps its distance from everything already
    tried.

    Args:
        n_birds: The size of the first Latin hypercube, and of the flock of best points
            that shapes the moves.
        snap: Moves rows to the points that would really be evaluated, as rounding does
            for integers.
        categories: For each coordinate, its number of unordered choices, or 0.

    Examples:
        >>> flock = Guided([(-5, 5)], seed=0)
        >>> tried = []
        >>> for _ in range(20):
        ...     x = flock.ask().item()
        ...     tried.append(x)
        ...     flock.tell([[x]], [(x - 3) ** 2])
        >>> min(abs(x - 3) for x in tried) < 0.01
        True
    """

    title = "ssa-lib's own variant"

    def __init__(
        self,
        bounds: Bounds,
        n_evals: int = 200,
        seed: int | None = 0,
        n_birds: int = 10,
        snap: Callable[[Array], Array] = np.asarray,
        categories: ArrayLike = 0,
    ) -> None:
        super().__init__(bounds, n_evals, seed)
        require_count("n_birds", n_birds, 2)
        self.n_birds = n_birds
        self.snap = snap
        self.categories = np.broadcast_to(categories, self.d)
        self.span = self.high - self.low
        self.key = int(self.rng.integers(2**32))
        cells = self.rng.random((n_birds, self.d)).argsort(axis=0)
        self.hypercube = (cells + self.rng.random(cells.shape)) / n_birds
        n_features = np.maximum(self.categories, 1).sum()
        unlearnt = Settings(np.zeros((n_features, n_features)), np.eye(n_features))
        self._unlearnt = (_FEWEST, [unlearnt, unlearnt])

        # A cache that never changes a proposal: the last history (a point and its value
        # in each row), and both views' fits and settings after its prefixes.
        self._history = np.empty((0, self.d + 1))
        self._fits: dict[tuple[int, int], tuple[Surrogate, Array]] = {}
        self._learnt: deque[tuple[int, list[Settings]]] = deque(maxlen=_CACHED_STEPS)

    def spending(self) -> str:
        iterations = counted(max(0, self.n_evals - self.n_birds), "one-move iteration")
        return f"{self.n_birds} birds, {iterations}, {super().spending()}"

    def fly(self) -> Flight:
        points = np.empty((0, self.d))
        values = np.empty(0)
        while True:
            point = self.propose(points, values, pending=points[:0])
            x, f = yield point[None]
            points = np.concatenate([points, x])
            values = np.concatenate([values, f])

    def propose(self, points: Array, values: Array, pending: Array) -> Array:
        """The next point, given the results so far and the points still running.

        It depends on nothing else.
        """
        n = len(points) + len(pending)
        values = as_losses(values)
        rng = np.random.default_rng([self.key, n])
        if n < self.n_birds:
            return self._to_box(self.hypercube[[n]])[0]
        if np.isfinite(values).sum() < _FEWEST:
            return self._to_box(rng.random((1, self.d)))[0]

        tried = self._to_cube(points)
        settings = self._learn(np.column_stack([tried, values]))
        view = n % 2
        surrogate, flock = self._fit(len(points), view, settings)
        running = self._features(self._to_cube(pending))
        taken = np.concatenate([self._features(tried), running])
        spacing = self._spacing(n) if view == _WIDE else _SAME_POINT

        def screen(moves: Array) -> tuple[float, Array]:
            """The best merit and its move. Too near a taken point, it is negative."""
            moves = self._land(moves, rng)
            features = self._features(moves)
            distance = cdist(features, taken).min(axis=1)
            promise = surrogate.promise(features, running)
            penalty = distance.round(_DECIMALS) - spacing - 1
            merit = np.where(distance > spacing, promise, penalty)
            return merit.max(), moves[merit.argmax()]

        move = self._choose(n, flock, screen, rng)
        return self._to_box(move[None])[0]

    def _choose(
        self,
        n: int,
        flock: Array,
        screen: Callable[[Array], tuple[float, Array]],
        rng: np.random.Generator,
    ) -> Array:
        """The move of turn `n`: a lone scout's, the flock's best, or a random one."""
        best = flock[0]
        if n > _EARLY and n % _LONE_SCOUT_EVERY == 0:
            merit, move = screen(scout(best, _LONE_SCOUT_MOVES, rng, alone=True))
            if merit >= 0:
                return move

        producers = produce(flock, _MOVES, rng)
        scouts = scout(best, _MOVES, rng)
        followers = follow(best, flock, _MOVES, rng)
        merit, leader = screen(np.concatenate([producers, scouts, followers]))
        for _ in range(_FOLLOWER_ROUNDS):
            follower_merit, follower = screen(follow(leader, flock, _MOVES, rng))
            if follower_merit > merit:
                merit = follower_merit
                leader = follower
        if merit < 0:  # the neighbourhood is used up, as happens among integers
            _, leader = screen(rng.random((_RANDOM_MOVES, self.d)))
        return leader

    def _land(self, moves: Array, rng: np.random.Generator) -> Array:
        """Where moves end: some categories redrawn, inside the cube, and snapped."""
        if self.categories.any():
            redrawn = (self.categories > 0) & (rng.random(moves.shape) < _REDRAW_CHANCE)
            moves = np.where(redrawn, rng.random(moves.shape), moves)
        stops = rng.random((len(moves), 1)) < _STOP_CHANCE
        bounced = np.abs((moves + 1) % 2 - 1)
        inside = np.where(stops, moves.clip(0, 1), bounced)
        return self._to_cube(self._to_box(inside))

    def _to_box(self, unit: Array) -> Array:
        return self.snap(self.low + self.span * unit)

    def _to_cube(self, points: Array) -> Array:
        return (points - self.low) / self.span

    def _spacing(self, n: int) -> float:
        """How far apart the wide view keeps its points. It shrinks as `n` grows."""
        share = min(_LARGEST_SPACING, _SPACING_SCALE / n**_SPACING_DECAY)
        return np.sqrt(self.d) * share

    def _features(self, x: Array) -> Array:
        """Points with categories as one-hot columns: all choices lie equally apart."""
        if not self.categories.any():
            return x
        columns = [x[:, self.categories == 0]]
        for j, n_choices in enumerate(self.categories):
            if n_choices:
                choice = np.minimum(x[:, j] * n_choices, n_choices - 1).astype(int)
                columns.append(np.eye(n_choices)[choice] / 2)
        return np.hstack(columns)

    def _learn(self, history: Array) -> list[Settings]:
        """Both views' settings after a step for each shorter prefix of the history."""
        self._set_history(history)
        start, settings = self._learnt[-1] if self._learnt else self._unlearnt
        for n in range(start, len(history)):
            settings = settings.copy()
            views = (_NEAR, _WIDE) if n <= _EARLY else (n % 2,)
            for view in views:
                surrogate, _ = self._fit(n, view, settings)
                settings[view] = surrogate.learn(_STIFFNESS[view])
            self._learnt.append((n + 1, settings))
            self._fits.clear()
        return settings

    def _set_history(self, history: Array) -> None:
        """Take a new history, and forget what was learnt from rows that differ."""
        length = min(len(history), len(self._history))
        same = (history[:length] == self._history[:length]).all(axis=1)
        shared = length if same.all() else int(same.argmin())
        if shared < len(self._history):
            self._fits.clear()
            while self._learnt and self._learnt[-1][0] > shared:
                self._learnt.pop()
        self._history = history

    def _fit(
        self, n: int, view: int, settings: list[Settings]
    ) -> tuple[Surrogate, Array]:
        """One view's surrogate of the first `n` results, and its flock."""
        if (n, view) in self._fits:
            return self._fits[n, view]
        ranked = self._history[self._history[:n, -1].argsort(kind="stable")]
        points = ranked[:, :-1]
        values = ranked[:, -1]
        worst = values.max(where=np.isfinite(values), initial=_LOWEST_VALUE)
        values = np.minimum(values, worst)  # a failure counts as the worst result
        x = self._features(points)

        chosen = self._far_apart(x) if view == _WIDE else np.arange(0)
        if len(chosen) >= _FEWEST:
            flock = points[chosen]
        else:
            chosen = self._nearest(x, settings[view].metric)
            flock = points
        surrogate = Surrogate(x[chosen], values[chosen], settings[view])
        self._fits[n, view] = surrogate, flock[: self.n_birds]
        return self._fits[n, view]

    def _far_apart(self, x: Array) -> Array:
        """The rows of ranked points that have no better point within the spacing."""
        pool = x[:_WIDE_POOL]
        close = cdist(pool, pool) < self._spacing(len(x))
        crowded = np.tril(close, -1).any(axis=1)
        return np.flatnonzero(~crowded)[:_MOST_WIDE_POINTS]

    def _nearest(self, x: Array, metric: Array) -> Array:
        """The rows of ranked points that are nearest to the best, in order of rank."""
        count = min(_NEAR_POINTS + _NEAR_POINTS_A_DIMENSION * self.d, _MOST_NEAR_POINTS)
        distances = (((x - x[0]) @ metric) ** 2).sum(axis=1)
        return np.sort(distances.argsort(kind="stable")[:count])
