"""What a forecast does when the present is unlike the rows that the model learnt from.

A simple forecast that starts from the last reading cannot go far astray. So it is the
yardstick, and there are three rules.

1. If the latest errors are far above the usual ones, the forecast moves towards the
   simple one if that has done clearly better. The interval widens by their excess.
2. If a forecast lies far from the simple one, the interval widens by the excess. If it
   lies far from the recent readings too, it is brought back.
3. While an input is in doubt, the interval widens by the difference that it may make.

A fourth rule is for closed hours and solar nights: at a time of day at which the series
has rested at zero all week, it is forecast to rest again, if that has paid so far.

Arrays are in the target's units, and shaped (origin, step ahead).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

# For each step ahead: a few errors show who is right now, and many keep a shock in mind
# while it is still among the rows that a model reads.
_FEW_ERRORS = 3
MANY_ERRORS = 48
# Their root mean square sounds the alarm at so many times the usual error. On a normal
# curve, that is six standard deviations for a few, and three for many.
_ALARMS = {_FEW_ERRORS: 3.0, MANY_ERRORS: 1.5}
_USUAL_QUANTILE = 0.95
_CLEARLY = 3**2  # a third of the error: a holiday passes, and seldom gives so much
_FAR = 2.0  # times the simple forecast's usual error
WIDENING = 1.645  # times an error's size: 90% of a normal curve


@dataclass
class Present:
    """What was known at each origin, apart from the forecast itself."""

    origins: np.ndarray
    actual: np.ndarray  # only values up to an origin are read for it
    simple: np.ndarray
    lowest: np.ndarray  # that the recent readings make likely
    highest: np.ndarray
    doubt: np.ndarray  # the error that stale or wild inputs may add
    at_rest: np.ndarray  # the value at which the series rests at that time, or NaN
    floor: np.ndarray  # (origin, 1)
    recent_range: np.ndarray  # (origin, 2): the lowest and highest of some periods
    level: np.ndarray  # (origin, 1): the latest readings' mean size

    @classmethod
    def joined(cls, presents: list[Self]) -> Self:
        """Several, one below the other."""
        by_field = zip(*(vars(each).values() for each in presents), strict=True)
        return cls(*map(np.concatenate, by_field))

    def only(self, places: slice) -> "Present":
        """Some of the origins."""
        return Present(*(each[places] for each in vars(self).values()))

    def latest_mse(self, forecasts: np.ndarray, n_errors: int) -> np.ndarray:
        """For each step, the MSE of the latest errors that were known at the origin."""
        horizon = forecasts.shape[1]
        first = self.origins[0] - horizon
        every_row = range(first, self.origins[-1] + 1)
        squares = pd.DataFrame((forecasts - self.actual) ** 2, self.origins)
        latest = squares.reindex(every_row).rolling(n_errors, min_periods=1)
        means = latest.sum() / n_errors
        columns = np.arange(horizon)
        issued = self.origins[:, None] - (columns + 1)
        return np.nan_to_num(means.to_numpy()[issued - first, columns])


def _usual(errors_by_part: list[np.ndarray]) -> np.ndarray:
    """A large but ordinary error for each step, and no less than the step before has.

    It comes from the calmer part, since the other may hold the very shift to be seen.
    """
    sizes = [pd.DataFrame(np.abs(errors)) for errors in errors_by_part]
    usual = pd.DataFrame([each.quantile(_USUAL_QUANTILE) for each in sizes]).min()
    return usual.cummax().ffill().to_numpy()


@dataclass
class Guard:
    """The usual errors of one model and of the simple forecast, out of sample."""

    usual: np.ndarray
    usual_simple: np.ndarray
    rests: bool
    corrects: bool  # or only widens, so that a published recipe stays as published
    allowance: float = 0.0  # usual errors, that the interval follows unaided

    @classmethod
    def fit(
        cls, forecasts: np.ndarray, present: Present, ends: list[int], corrects: bool
    ) -> Self:
        """Learn from the forecasts of one part, or of several that meet at `ends`."""
        actual = present.actual
        gain = (forecasts - actual) ** 2 - (present.at_rest - actual) ** 2
        rests = bool(np.nansum(gain) > 0)
        usual = _usual(np.split(forecasts - actual, ends))
        usual_simple = _usual(np.split(present.simple - actual, ends))
        return cls(usual, usual_simple, rests, corrects, _ALARMS[MANY_ERRORS])

    def _alarming(
        self, forecasts: np.ndarray, present: Present, n_errors: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The model's latest MSE and the simple forecast's. 0 if neither is unusual."""
        own = present.latest_mse(forecasts, n_errors)
        simple = present.latest_mse(present.simple, n_errors)
        alarm = own > (_ALARMS[n_errors] * self.usual) ** 2
        # A model that has just been fitted may have learnt its latest errors by heart.
        alarm |= simple > (_ALARMS[n_errors] * self.usual_simple) ** 2
        return own * alarm, simple * alarm

    def apply(
        self, forecasts: np.ndarray, present: Present
    ) -> tuple[np.ndarray, np.ndarray]:
        """The forecasts to issue, and the size of the further error to allow for."""
        own, simple = self._alarming(forecasts, present, _FEW_ERRORS)
        lead = own - _CLEARLY * simple
        pull = np.divide(lead, own, out=np.zeros_like(own), where=lead > 0)
        pull = np.maximum.accumulate(pull, axis=1)  # wrong near by, wrong further on
        steadied = forecasts + pull * (present.simple - forecasts)
        lasting, _ = self._alarming(forecasts, present, MANY_ERRORS)
        surprise = np.sqrt(np.max([own, simple, lasting], axis=0))
        surprise = np.maximum(surprise - self.allowance * self.usual, 0)

        margin = _FAR * self.usual_simple
        lowest = np.minimum(present.lowest, present.simple - margin)
        highest = np.maximum(present.highest, present.simple + margin)
        bounded = np.clip(steadied, lowest, highest)

        doubt = np.hypot(surprise, present.doubt)
        doubt += np.abs(steadied - bounded) / WIDENING
        departure = np.abs(bounded - present.simple) - margin
        doubt = np.maximum(doubt, departure / WIDENING)
        if not self.corrects:
            return forecasts, doubt + np.abs(forecasts - steadied) / WIDENING
        if not self.rests:
            return bounded, doubt
        at_rest = np.isfinite(present.at_rest)
        return np.where(at_rest, present.at_rest, bounded), doubt * ~at_rest
