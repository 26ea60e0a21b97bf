"""The classic test functions. Each has a minimum of 0, which can be moved anywhere in its box."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.optimizers.base import Array


def _index(x: Array) -> Array:
    return np.arange(1, x.shape[-1] + 1)


def _ackley(x: Array) -> Array:
    return -20 * np.expm1(-0.2 * np.sqrt((x**2).mean(-1))) + (
        np.e - np.exp(np.cos(2 * np.pi * x).mean(-1))
    )


def _schwefel_2_26(x: Array) -> Array:
    x = x.clip(
        -500, 500
    )  # the formula has deeper minima outside its box, which a shift would bring in
    return (418.9828872724338 - x * np.sin(np.sqrt(np.abs(x)))).sum(-1)


def _camel(x: Array) -> Array:
    u, v = x.T
    return (
        4 * u**2
        - 2.1 * u**4
        + u**6 / 3
        + u * v
        - 4 * v**2
        + 4 * v**4
        + 1.0316284534898774
    )


# name: formula, half-width of the box, and an optimum (a pair if the function exists only in 2-D)
FUNCTIONS: dict[str, tuple[Callable[[Array], Array], float, Any]] = {
    "sphere": (lambda x: (x**2).sum(-1), 100, 0),
    "schwefel_2_22": (lambda x: np.abs(x).sum(-1) + np.abs(x).prod(-1), 10, 0),
    "schwefel_1_2": (lambda x: (x.cumsum(-1) ** 2).sum(-1), 100, 0),
    "schwefel_2_21": (lambda x: np.abs(x).max(-1), 100, 0),
    "rosenbrock": (
        lambda x: (
            100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (x[..., :-1] - 1) ** 2
        ).sum(-1),
        30,
        1,
    ),
    "step": (lambda x: (np.floor(x + 0.5) ** 2).sum(-1), 100, 0),
    "quartic": (lambda x: (_index(x) * x**4).sum(-1), 1.28, 0),
    "schwefel_2_26": (_schwefel_2_26, 500, 420.968746),
    "rastrigin": (lambda x: (x**2 + 10 * (1 - np.cos(2 * np.pi * x))).sum(-1), 5.12, 0),
    "ackley": (_ackley, 32, 0),
    "griewank": (
        lambda x: (x**2).sum(-1) / 4000 + (1 - np.cos(x / np.sqrt(_index(x))).prod(-1)),
        600,
        0,
    ),
    "camel": (_camel, 5, (0.08984201, -0.71265640)),
    "himmelblau": (
        lambda x: (x.T[0] ** 2 + x.T[1] - 11) ** 2 + (x.T[0] + x.T[1] ** 2 - 7) ** 2,
        5,
        (3, 2),
    ),
}


class Problem:
    """A test function in `d` dimensions, with its `bounds` and `optimum`. Call it on a point, or on rows.

    Examples:
        >>> problem = Problem("sphere", 2, shift=[30, -10])
        >>> problem([[30, -10], [0, 0]])
        array([   0., 1000.])
    """

    def __init__(self, name: str, d: int = 2, shift: Any = 0.0) -> None:
        require_choice("name", name, FUNCTIONS)
        require_count("d", d, 2)
        self.name, self.d, self.shift = name, d, np.asarray(shift, dtype=float)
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
                f"shift={self.shift.tolist()} is not allowed: give {d} numbers that keep the optimum "
                f"within ±{self.limit}."
            )
        self.bounds, self.optimum = (
            [(-self.limit, self.limit)] * d,
            np.zeros(d) + optimum + self.shift,
        )

    def __call__(self, x: Any) -> Any:
        return self.formula(np.asarray(x) - self.shift)

    def shifted(self, seed: int = 0) -> "Problem":
        """The same function with its optimum at a random place in the central 80% of each coordinate."""
        rng = np.random.default_rng(
            [seed, self.d]
        )  # not the stream of an optimiser with this seed
        return Problem(
            self.name,
            self.d,
            self.shift - self.optimum + self.limit * rng.uniform(-0.8, 0.8, self.d),
        )
