"""Any scikit-learn regressor as a family."""

import pickle

import numpy as np
from joblib import wrap_non_picklable_objects
from sklearn.base import BaseEstimator, clone

from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Params, State


class RegressorFamily(Family):
    """A copy of `regressor` for each output. Its space is whatever the user gives."""

    def __init__(self, regressor: BaseEstimator) -> None:
        self.regressor = regressor
        self.label = type(regressor).__name__
        self.usual = regressor.get_params()

    def accepts(self, name: str) -> bool:
        return name in self.usual

    def _configured(self, params: Params, seed: int) -> BaseEstimator:
        """A fresh copy with these parameters, and our seed wherever it has none."""
        chosen = {name: value for name, value in params.items() if self.accepts(name)}
        regressor = clone(self.regressor).set_params(**clone(chosen, safe=False))
        for name, value in regressor.get_params().items():
            if name.endswith("random_state") and value is None:
                regressor.set_params(**{name: seed})
        return regressor

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        regressors = []
        for output in range(examples.y.shape[1]):
            x, y = examples.measured(output)
            regressors.append(self._configured(params, seed).fit(x, y))
        return {"regressors": regressors}

    def predict(self, state: State, x: np.ndarray) -> np.ndarray:
        return np.column_stack([each.predict(x) for each in state["regressors"]])

    def size(self, state: State) -> int:
        """In bytes, the one measure that every regressor has. None are kept."""
        return len(pickle.dumps(wrap_non_picklable_objects(state)))
