"""Optimisers on arrays, one file an algorithm, and `minimize`, which runs them."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from ssa_lib.errors import InputError, require_choice
from ssa_lib.optimizers.base import Array, Bounds, Optimizer, as_losses
from ssa_lib.optimizers.baselines import TPE, Random
from ssa_lib.optimizers.guided import Guided
from ssa_lib.optimizers.issa import ISSA
from ssa_lib.optimizers.pso import PSO
from ssa_lib.optimizers.ssa import SSA
from ssa_lib.optimizers.woa import WOA
from ssa_lib.progress import Progress

OPTIMIZERS: dict[str, type[Optimizer]] = {
    "guided": Guided,
    "ssa": SSA,
    "issa": ISSA,
    "woa": WOA,
    "pso": PSO,
    "random": Random,
    "tpe": TPE,
}


def make_optimizer(
    name: str, bounds: Bounds, n_evals: int, seed: int | None, **options: Any
) -> Optimizer:
    """The optimiser of this name. An unknown name or option is refused."""
    require_choice("optimizer", name, OPTIMIZERS)
    parameters = list(inspect.signature(OPTIMIZERS[name]).parameters)
    known = parameters[parameters.index("seed") + 1 :]
    for option in options:
        if option not in known:
            listed = ", ".join(known) or "none"
            raise InputError(f"{name!r} has no option {option!r}: it has {listed}.")
    return OPTIMIZERS[name](bounds, n_evals, seed, **options)


def describe_search(optimizer: str, n_evals: int, **options: Any) -> str:
    """A search in one line: its optimiser, birds, iterations and evaluations.

    The first flock is not an iteration, and a last iteration that the budget cuts short
    counts in part.

    Examples:
        >>> describe_search("ssa", 185, n_birds=15)
        'ssa (sparrow search): 15 birds, 10 iterations, 185 evaluations'
    """
    search = make_optimizer(optimizer, [(0, 1)], n_evals, 0, **options)
    return _description(optimizer, search)


def _description(name: str, search: Optimizer) -> str:
    return f"{name} ({search.title}): {search.spending()}"


def minimize(
    f: Callable[[Array], ArrayLike],
    bounds: Bounds,
    optimizer: str = "guided",
    n_evals: int = 200,
    seed: int | None = 0,
    *,
    vectorized: bool = False,
    progress: bool = False,
    **options: Any,
) -> OptimizeResult:
    """Minimise `f` on a box with exactly `n_evals` evaluations.

    Args:
        f: Takes a point and returns a number. A value that is not finite
            counts as +inf.
        bounds: A pair (low, high) for each coordinate.
        optimizer: "guided" (this project's variant), "ssa", "issa", "woa", "pso",
            "random" or "tpe".
        vectorized: `f` takes several points, one a row, and returns a value for each.
        progress: Show a progress bar, and then the line that
            `describe_search` gives.
        **options: Passed to the optimiser, such as `n_birds=20`.

    Returns:
        x (ndarray): The best point ever evaluated.
        fun (float): Its value.
        nfev (int): The number of evaluations.
        success (bool): Whether any value was finite.
        x_iters (ndarray): Every point, in order.
        func_vals (ndarray): Their values.

    Examples:
        >>> def bowl(x):
        ...     return (x[0] - 1) ** 2 + (x[1] + 2) ** 2
        >>> minimize(bowl, [(-5, 5)] * 2, n_evals=60).x.round(1)
        array([ 1., -2.])
    """
    search = make_optimizer(optimizer, bounds, n_evals, seed, **options)
    points = np.empty((n_evals, search.d))
    values = np.empty(n_evals)
    with Progress(optimizer, n_evals, "evaluation", shown=progress) as bar:
        spent = 0
        while spent < n_evals:
            batch = search.ask()[: n_evals - spent]
            rows = slice(spent, spent + len(batch))
            points[rows] = batch
            values[rows] = _evaluate(f, batch, vectorized, bar)
            spent += len(batch)
            if spent < n_evals:
                search.tell(points[rows], values[rows])
        bar.finish(_description(optimizer, search))
    values = as_losses(values)
    best = values.argmin()
    success = bool(np.isfinite(values[best]))
    message = (
        "The budget is spent." if success else "No evaluation gave a finite value."
    )
    return OptimizeResult(
        x=points[best],
        fun=values[best],
        nfev=n_evals,
        success=success,
        message=message,
        x_iters=points,
        func_vals=values,
    )


def _evaluate(
    f: Callable[[Array], ArrayLike], batch: Array, vectorized: bool, bar: Progress
) -> Array:
    """The value of `f` at each row of `batch`."""
    results: Any
    if vectorized:
        results = f(batch)
        bar.advance(len(batch))
    else:
        results = []
        for point in batch:
            results.append(f(point))
            bar.advance()
    answers = np.asarray(results)
    if answers.size != len(batch) or answers.dtype.kind not in "biuf":
        raise InputError(
            f"f returned {answers.size} value(s) of type {answers.dtype} "
            f"for {len(batch)} point(s): return one number a point."
        )
    return answers.ravel()
