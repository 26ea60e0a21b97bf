"""What optimisers share: a box, a private random generator, and ask and tell."""

import math
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_count

Array = np.ndarray
Bounds = Sequence[Sequence[float]] | Array  # a pair (low, high) for each coordinate
# A flight yields points. It is sent the points as evaluated, and their values.
Flight = Generator[Array, tuple[Array, Array], None]

_FEWEST_BIRDS = 5  # by default: enough for a producer, followers and a scout
_MOST_BIRDS = 30  # by default: the usual flock in published comparisons


def half_up(number: float) -> int:
    """Round as the papers do: 2.5 becomes 3, where Python's `round` gives 2."""
    return math.floor(number + 0.5)


def counted(number: float, noun: str) -> str:
    """A number with its noun: "1 iteration", "2.5 iterations"."""
    return f"{number:.10g} {noun}" if number == 1 else f"{number:.10g} {noun}s"


def as_losses(values: ArrayLike) -> Array:
    """Values as floats, with +inf for any that is not finite."""
    values = np.asarray(values, dtype=float)
    return np.where(np.isfinite(values), values, np.inf)


def _corners(bounds: Bounds) -> tuple[Array, Array]:
    """The lowest and the highest corner of a box."""
    try:
        pairs = np.array(bounds, dtype=float).reshape(len(bounds), 2)
        low, high = pairs.T.copy()
        if len(pairs) and np.isfinite(high - low).all() and (low < high).all():
            return low, high
    except (TypeError, ValueError):
        pass
    shown = " ".join(repr(bounds).split())
    raise InputError(
        f"bounds={shown} is not allowed: "
        "give a finite pair (low, high), low < high, a coordinate."
    )


class Optimizer:
    """Minimises on a box.

    `ask` gives rows to evaluate, and `tell` takes all of them back with their values.
    The budget `n_evals` only sets schedules: an optimiser can be asked for ever.

    A subclass writes its algorithm as one loop, `fly`, with `points, values = yield
    points` wherever it needs evaluations.
    """

    title = "optimiser"

    def __init__(
        self, bounds: Bounds, n_evals: int = 200, seed: int | None = 0
    ) -> None:
        self.low, self.high = _corners(bounds)
        require_count("n_evals", n_evals)
        if seed is not None:
            require_count("seed", seed, 0)
        self.d = len(self.low)
        self.n_evals = n_evals
        self.rng = np.random.default_rng(seed)
        self._flight = self.fly()
        self._asked: Array | None = None
        self._told: Any = None

    def fly(self) -> Flight:
        """The algorithm."""
        raise NotImplementedError

    def spending(self) -> str:
        """What the budget buys, in words."""
        return counted(self.n_evals, "evaluation")

    def uniform(self, n: int) -> Array:
        """`n` points drawn evenly from the box."""
        return self.low + self.rng.random((n, self.d)) * (self.high - self.low)

    def ask(self) -> Array:
        """The next points, one a row, clipped to the box. They stay until `tell`."""
        if self._asked is None:
            points = self._flight.send(self._told)
            self._asked = np.fmin(np.fmax(points, self.low), self.high)
        return self._asked.copy()

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        """Report the points of the last `ask`, as evaluated, and their values."""
        points = np.array(points, dtype=float)
        values = as_losses(values)
        if (
            self._asked is None
            or points.shape != self._asked.shape
            or values.shape != points.shape[:1]
        ):
            raise InputError(
                f"Points of shape {points.shape} and values of shape {values.shape} "
                "do not answer the last ask(): "
                "tell all its points once, with one value each."
            )
        self._asked = None
        self._told = (points, values)


class Swarm(Optimizer):
    """A flock of `n_birds`: by default the square root of the budget, from 5 to 30."""

    def __init__(
        self,
        bounds: Bounds,
        n_evals: int = 200,
        seed: int | None = 0,
        n_birds: int | None = None,
    ) -> None:
        super().__init__(bounds, n_evals, seed)
        if n_birds is None:
            n_birds = half_up(math.sqrt(n_evals))
            n_birds = min(max(n_birds, _FEWEST_BIRDS), _MOST_BIRDS)
        self.n_birds = n_birds
        require_count("n_birds", self.n_birds, 2)

    def cost(self) -> float:
        """Evaluations an iteration."""
        return self.n_birds

    def affordable_iterations(self) -> float:
        """How many iterations the budget pays for, after the first flock."""
        return max(0, self.n_evals - self.n_birds) / self.cost()

    def spending(self) -> str:
        iterations = counted(round(self.affordable_iterations(), 1), "iteration")
        return f"{self.n_birds} birds, {iterations}, {super().spending()}"

    def iterations(self) -> Generator[tuple[int, int], None, None]:
        """(t, T) for ever, where T iterations spend the budget. t stops at T."""
        total = max(1, math.ceil(self.affordable_iterations()))
        for t in range(1, total):
            yield t, total
        while True:
            yield total, total
