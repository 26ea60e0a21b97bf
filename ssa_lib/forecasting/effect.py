"""What the inputs known in advance do to the target, at the time they apply.

The effect is taken out of the series before it is forecast, and put back afterwards.
So last week's holiday is not repeated this week, and heat and cold can both raise a
load.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

_MOST_BENDS = 12  # in one input's response
_ROWS_FOR_A_BEND = 200
_MOST_TERMS = 200  # over all inputs
_MOST_ROWS = 30_000  # the latest
_PENALTIES = np.logspace(-3, 5, 17)
_ROUNDS = 3  # of estimating how much of an error carries over to the next row


@dataclass
class KnownEffect:
    """A sum of one broken line for each input. All values are scaled."""

    columns: np.ndarray  # for each bend, its input
    bends: np.ndarray  # and where it lies
    weights: np.ndarray
    span: float = 0.0  # between the largest and the smallest effect seen

    @classmethod
    def fit(cls, known: np.ndarray, calendar: np.ndarray, target: np.ndarray) -> Self:
        """Regress the target on the inputs, beside a `calendar` that may mimic them.

        A series drifts, and any two things that drift seem related. So we regress what
        is new in each row, by the method of Cochrane and Orcutt.
        """
        from sklearn.linear_model import RidgeCV

        known, calendar, target = (
            each[-_MOST_ROWS:] for each in (known, calendar, target)
        )
        effect = cls(*_bends(known), weights=np.empty(0))
        data = np.column_stack([target, effect.terms(known)])
        calendar = np.column_stack([calendar, np.ones(len(target))])
        pairs = np.flatnonzero(np.isfinite(target[1:] + target[:-1])) + 1
        carry_over = 1.0
        for _ in range(_ROUNDS):
            new = data[pairs] - carry_over * data[pairs - 1]
            new_calendar = calendar[pairs] - carry_over * calendar[pairs - 1]
            new = _unexplained(new, new_calendar)
            ridge = RidgeCV(_PENALTIES).fit(new[:, 1:], new[:, 0])
            effect.weights = ridge.coef_
            errors = _unexplained((target - effect(known))[pairs], calendar[pairs])
            carry_over = pd.Series(errors).autocorr() if np.ptp(errors) else 0.0
        effect.span = float(np.ptp(effect(known)))
        return effect

    def terms(self, known: np.ndarray) -> np.ndarray:
        """Each input, and how far it lies above each of its bends."""
        return np.hstack([known, np.maximum(known[:, self.columns] - self.bends, 0)])

    def __call__(self, known: np.ndarray) -> np.ndarray:
        return self.terms(known) @ self.weights


def _bends(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bends at even quantiles of each input. A flag gets none."""
    n_rows, n_inputs = known.shape
    count = min(_MOST_BENDS, n_rows // _ROWS_FOR_A_BEND + 1, _MOST_TERMS // n_inputs)
    levels = np.linspace(0, 1, count + 2)[1:-1]
    columns = []
    bends = []
    for place, values in enumerate(known.T):
        for bend in np.unique(np.quantile(values, levels, method="lower")):
            if values.min() < bend < values.max():
                columns.append(place)
                bends.append(bend)
    return np.array(columns, int), np.array(bends, float)


def _unexplained(values: np.ndarray, by: np.ndarray) -> np.ndarray:
    """What is left of `values` after a regression on the columns of `by`."""
    weights, *_ = np.linalg.lstsq(by, values)
    return values - by @ weights
