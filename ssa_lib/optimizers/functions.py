"""The classic test functions. Each has a minimum of 0, movable within its box."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.optimizers.base import Array

# The depths of the usual formulas' minima, added so that each minimum is 0
_SCHWEFEL_DEPTH = 418.9828872724338  # for each coordinate
_CAMEL_DEPTH = 1.0316284534898774
_CENTRAL_SHARE = 0.8  # of the box, so that a shifted optimum is never at a wall


def _index(x: Array) -> Array:
    return np.arange(1, x.shape[-1] + 1)


def _rosenbrock(x: Array) -> Array:
    this = x[..., :-1]
    following = x[..., 1:]
    return (100 * (following - this**2) ** 2 + (this - 1) ** 2).sum(-1)


def _schwefel_2_26(x: Array) -> Array:
    # The formula has deeper minima outside its box, which a shift would bring in.
    x = x.clip(-500, 500)
    return (_SCHWEFEL_DEPTH - x * np.sin(np.sqrt(np.abs(x)))).sum(-1)


def _ackley(x: Array) -> Array:
    funnel = -20 * np.expm1(-0.2 * np.sqrt((x**2).mean(-1)))
    ripples = np.e - np.exp(np.cos(2 * np.pi * x).mean(-1))
    return funnel + ripples


def _griewank(x: Array) -> Array:
    bowl = (x**2).sum(-1) / 4000
    ripples = 1 - np.cos(x / np.sqrt(_index(x))).prod(-1)
    return bowl + ripples


def _camel(x: Array) -> Array:
    u, v = x.T
    humps = 4 * u**2 - 2.1 * u**4 + u**6 / 3 + u * v - 4 * v**2 + 4 * v**4
    return humps + _CAMEL_DEPTH


def _himmelblau(x: Array) -> Array:
    u = x.T[0]
    v = x.T[1]
    return (u**2 + v - 11) ** 2 + (u + v**2 - 7) ** 2


# name: formula, half-width of the box, and an optimum (a pair if it exists only in 2-D)
FUNCTIONS: dict[str, tuple[Callable[[Array], Array], float, Any]] = {
    "sphere": (lambda x: (x**2).sum(-1), 100, 0),
    "schwefel_2_22": (lambda x: np.abs(x).sum(-1) + np.abs(x).prod(-1), 10, 0),
    "schwefel_1_2": (lambda x: (x.cumsum(-1) ** 2).sum(-1), 100, 0),
    "schwefel_2_21": (lambda x: np.abs(x).max(-1), 100, 0),
    "rosenbrock": (_rosenbrock, 30, 1),
    "step": (lambda x: (np.floor(x + 0.5) ** 2).sum(-1), 100, 0),
    "quartic": (lambda x: (_index(x) * x**4).sum(-1), 1.28, 0),
    "schwefel_2_26": (_schwefel_2_26, 500, 420.968746),
    "rastrigin": (lambda x: (x**2 + 10 * (1 - np.cos(2 * np.pi * x))).sum(-1), 5.12, 0),
    "ackley": (_ackley, 32, 0),
    "griewank": (_griewank, 600, 0),
    "camel": (_camel, 5, (0.08984201, -0.71265640)),
    "himmelblau": (_himmelblau, 5, (3, 2)),
}


class Problem:
    """A test function in `d` dimensions, with its `bounds` and `optimum`.

    Call it on a point, or on rows.

    Examples:
        >>> problem = Problem("sphere", 2, shift=[30, -10])
        >>> problem([[30, -10], [0, 0]])
        array([   0., 1000.])
    """

    def __init__(self, name: str, d: int = 2, shift: ArrayLike = 0.0) -> None:
        require_choice("name", name, FUNCTIONS)
        require_count("d", d, 2)
        self.name = name
        self.d = d
        self.shift = np.asarray(shift, dtype=float)
        self.formula, self.limit, optimum = FUNCTIONS[name]
        if np.ndim(optimum) and d != 2:
            raise InputError(
                f"d={d} is not allowed: {name} exists only in 2-D, so give d=2."
            )
        if (
            self.shift.shape not in ((), (d,))
            or not (np.abs(self.shift + optimum) <= self.limit).all()
        ):
            raise InputError(
                f"shift={self.shift.tolist()} is not allowed: "
                f"give {d} numbers that keep the optimum within ±{self.limit}."
            )
        self.bounds = [(-self.limit, self.limit)] * d
        self.optimum = np.zeros(d) + optimum + self.shift

    def __call__(self, x: ArrayLike) -> Array:
        return self.formula(np.asarray(x) - self.shift)

    def shifted(self, seed: int = 0) -> "Problem":
        """The same function with its optimum at a random place.

        The place is in the central 80% of each coordinate.
        """
        # Not the stream of an optimiser with this seed.
        rng = np.random.default_rng([seed, self.d])
        place = self.limit * rng.uniform(-_CENTRAL_SHARE, _CENTRAL_SHARE, self.d)
        return Problem(self.name, self.d, self.shift - self.optimum + place)
