"""What a forecast does when the present is unlike the rows that the model learnt from.

A simple forecast that starts from the last reading cannot go far astray. So it is the
yardstick, and there are three rules:

1. If the latest errors are far above the usual ones, the forecast moves towards the
   simple one as far as that has done better, and the interval widens by those errors.
2. A forecast that lies far from both the simple one and the recent readings is brought
   back, and the interval widens by as much.
3. While an input is in doubt, the interval widens by the difference that it may make.

Arrays are in the target's units, and shaped (origin, step ahead).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

LATEST_ERRORS = 3  # for each step ahead
_USUAL_QUANTILE = 0.95
_ALARM = 3.0  # times the usual error: on a normal curve, six standard deviations
_FAR = 2.0  # times the simple forecast's usual error
_WIDENING = 1.645  # times an error's size: 90% of a normal curve


@dataclass
class Present:
    """What was known at each origin, apart from the forecast itself."""

    origins: np.ndarray
    actual: np.ndarray  # only values up to an origin are read for it
    simple: np.ndarray
    lowest: np.ndarray  # of the recent readings
    highest: np.ndarray
    doubt: np.ndarray  # the error that stale or wild inputs may add

    def latest_mse(self, forecasts: np.ndarray) -> np.ndarray:
        """For each step, the MSE of the latest errors that were known at the origin."""
        horizon = forecasts.shape[1]
        first = self.origins[0] - horizon
        every_row = range(first, self.origins[-1] + 1)
        squares = pd.DataFrame((forecasts - self.actual) ** 2, self.origins)
        means = squares.reindex(every_row).rolling(LATEST_ERRORS, min_periods=1).mean()
        columns = np.arange(horizon)
        issued = self.origins[:, None] - (columns + 1)
        return np.nan_to_num(means.to_numpy()[issued - first, columns])


def _usual(errors: np.ndarray) -> np.ndarray:
    """A large but ordinary error for each step. An untested step has the largest."""
    usual = pd.DataFrame(np.abs(errors)).quantile(_USUAL_QUANTILE)
    return usual.fillna(usual.max()).to_numpy()


@dataclass
class Guard:
    """The usual errors of one model and of the simple forecast, out of sample."""

    usual: np.ndarray
    usual_simple: np.ndarray
    corrects: bool  # or only widens, so that a published recipe stays as published

    @classmethod
    def fit(cls, errors: np.ndarray, simple_errors: np.ndarray, corrects: bool) -> Self:
        return cls(_usual(errors), _usual(simple_errors), corrects)

    def apply(
        self, forecasts: np.ndarray, present: Present
    ) -> tuple[np.ndarray, np.ndarray]:
        """The forecasts to issue, and how much to add to their half-widths."""
        own = present.latest_mse(forecasts)
        simple = present.latest_mse(present.simple)
        alarm = own > (_ALARM * self.usual) ** 2
        # A model that has just been fitted may have learnt its latest errors by heart.
        alarm |= simple > (_ALARM * self.usual_simple) ** 2
        pull = np.divide(own, own + simple, out=np.zeros_like(own), where=alarm)
        steadied = forecasts + pull * (present.simple - forecasts)
        surprise = np.sqrt(np.maximum(own, simple), where=alarm, out=np.zeros_like(own))

        margin = _FAR * self.usual_simple
        lowest = np.minimum(present.lowest, present.simple - margin)
        highest = np.maximum(present.highest, present.simple + margin)
        bounded = np.clip(steadied, lowest, highest)

        widening = _WIDENING * np.hypot(surprise, present.doubt)
        widening += np.abs(steadied - bounded)
        if self.corrects:
            return bounded, widening
        return forecasts, widening + np.abs(forecasts - steadied)
