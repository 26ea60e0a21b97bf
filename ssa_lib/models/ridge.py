"""Ridge regression that a few wild values cannot drag about."""

import numpy as np
from optuna.distributions import FloatDistribution

from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Params, State

PENALTY = FloatDistribution(3, 1000, log=True)  # for the other families too
USUAL_PENALTY = 30.0
_ROUNDS = 3  # of fitting, each with the weights that the last one's errors give
_WILD = 3  # times the median error; beyond that, an error counts less (Huber)
_TINY = 1e-12


def robust_ridge(x: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """The coefficients, and then the intercept."""
    x = np.column_stack([x, np.ones(len(x))])
    penalties = np.diag([penalty] * (x.shape[1] - 1) + [0])
    gram = x.T @ x + penalties
    weights = np.ones(len(y))
    for _ in range(_ROUNDS):
        wild = weights < 1  # these are few, so it is quick to take their part away
        discount = (x[wild].T * (1 - weights[wild])) @ x[wild]
        coefficients = np.linalg.solve(gram - discount, x.T @ (weights * y))
        sizes = np.abs(y - x @ coefficients) + _TINY
        weights = np.minimum(1, _WILD * np.median(sizes) / sizes)
    return coefficients


def trend_under(params: Params, examples: Examples, output: int) -> np.ndarray:
    """The coefficients of a line, whose errors another family then learns."""
    if not params.get("trend"):
        return np.zeros(examples.x.shape[1] + 1)
    penalty = params["penalty"] * examples.rows_for_a_case
    return params["trend"] * robust_ridge(*examples.measured(output), penalty)


class RidgeFamily(Family):
    label = "linear model"
    space = {"penalty": PENALTY}
    usual = {"penalty": USUAL_PENALTY}
    trust = 6.0

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        penalty = params["penalty"] * examples.rows_for_a_case
        outputs = range(examples.y.shape[1])
        columns = [robust_ridge(*examples.measured(each), penalty) for each in outputs]
        return {"coefficients": np.column_stack(columns)}

    def predict(self, state: State, x: np.ndarray) -> np.ndarray:
        return x @ state["coefficients"][:-1] + state["coefficients"][-1]
