"""Partial least squares: a linear model on a few mixtures of the inputs."""

import warnings

import numpy as np

from ssa_lib.models.examples import Examples
from ssa_lib.models.family import ExampleFolds, Family, Params, Space, State

MOST_COMPONENTS = 25
_NEGLIGIBLE = 1e-8  # a direction this much smaller than the largest is only rounding


def linear(x: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """A linear model whose last coefficient is its intercept."""
    return x @ coefficients[:-1] + coefficients[-1]


def _fit_path(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from sklearn.cross_decomposition import PLSRegression

    rank = np.linalg.matrix_rank(x - x.mean(axis=0), rtol=_NEGLIGIBLE)
    n_components = min(MOST_COMPONENTS, rank)
    additions = np.zeros((x.shape[1], MOST_COMPONENTS + 1))
    if n_components and np.ptp(y):
        # It warns when an exact fit leaves nothing for the later components.
        with warnings.catch_warnings(action="ignore"):
            pls = PLSRegression(n_components, scale=False).fit(x, y)
        additions[:, 1 : n_components + 1] = pls.x_rotations_ * pls.y_loadings_
    slopes = additions.cumsum(axis=1)
    intercepts = y.mean() - x.mean(axis=0) @ slopes
    return np.vstack([slopes, intercepts])


def path(examples: Examples, output: int) -> np.ndarray:
    """One output's coefficients, with a column for 0, 1, 2, ... components."""
    key = ("pls", output)
    if key not in examples.memo:
        examples.memo[key] = _fit_path(*examples.measured(output))
    return examples.memo[key]


def validation_errors(folds: ExampleFolds) -> np.ndarray:
    """The MSE over all folds, in the target's units, shaped (components, output)."""
    squares = []
    for training, validation in folds:
        outputs = range(training.y.shape[1])
        estimates = [linear(validation.x, path(training, each)) for each in outputs]
        errors = np.transpose(estimates) - validation.y  # (components, example, output)
        squares.append((errors * validation.unit) ** 2)
    return np.nanmean(np.concatenate(squares, axis=1), axis=1)


class PLSFamily(Family):
    """There is nothing to search: one fit gives every number of components."""

    label = "PLS"

    def prepare(self, folds: ExampleFolds, space: Space, seed: int) -> Params:
        """For each output, the number of components that validates best."""
        errors = validation_errors(folds)
        return {"components": (errors[1:].argmin(axis=0) + 1).tolist()}

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        columns = [
            path(examples, output)[:, n_components]
            for output, n_components in enumerate(params["components"])
        ]
        return {"coefficients": np.column_stack(columns)}

    def predict(self, state: State, x: np.ndarray) -> np.ndarray:
        return linear(x, state["coefficients"])
