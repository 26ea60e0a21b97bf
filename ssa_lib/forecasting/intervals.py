"""Quantiles of a forecast's error, from the errors that were known when it was made.

An error is a *size* times a *shape*. The size grows with the step ahead, and follows
the latest errors, those at this time of day, and the height of the forecast. The shape
is that of earlier errors, each divided by its own size, so it may be lopsided.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

_STEPS_RECORDED = 8  # neighbouring steps make much the same error
# Half-lives of running means, in periods:
_SLOW = 8
_FAST = 0.5
_AT_THIS_PHASE = 10
_NEWEST_HALF_LIFE = 1.5  # rows
_WORTH_OF_THE_USUAL_SIZE = 2  # half-lives of errors, at the start of a running mean ...
_FADING = 3  # ... which falls by e so many times in each half-life of real ones
_LEAST_SIZE = 0.02  # of the usual one
_QUIET = 0.2  # of the usual size: at such a phase, next to nothing happens
_EDGE = 0.05  # keeps the logarithm of a height finite
# How the size follows each of `_terms` until there is evidence: its power.
_USUAL_POWERS = np.array([1, 0.1, 0.05, 0.4, 0.2, 0, 0])
_PULL = 2000  # towards those powers; it is divided by the square of the evidence
_PHASE_TERM = 3  # its place among the terms
_MOST_FITTED = 8000  # errors
_BANDS = 5  # of height, each with a shape of its own
_SHAPE_MEMORY = 500  # origins
_USUAL_SHAPE = stats.t(df=6, scale=1.09)  # its mean size is 1
_WORTH_OF_A_PRIOR = 20  # independent errors
_WILD = 20  # times the usual size: no error counts for more
_WILD_SHARE = 0.01  # of the errors are cut down to the next, for the usual size
_FEWEST_FITTED = 10  # errors
_TINY = 1e-9  # of the target's spread


def recorded_steps(horizon: int) -> np.ndarray:
    """The steps ahead whose errors are kept."""
    return np.unique(np.linspace(1, horizon, _STEPS_RECORDED).round().astype(int))


def evidence(n_origins: ArrayLike, horizon: ArrayLike) -> np.ndarray:
    """Roughly how many independent errors so many overlapping forecasts hold."""
    return np.divide(n_origins, np.sqrt(horizon))


@dataclass
class Record:
    """Out-of-sample forecasts, shaped (row as origin, recorded step). NaN if none."""

    errors: np.ndarray  # the actual value less the forecast
    heights: np.ndarray  # of the forecast: 0 at the lowest recent reading, 1 at the top

    @classmethod
    def of(
        cls, origins: np.ndarray, errors: np.ndarray, heights: np.ndarray, n_rows: int
    ) -> Self:
        """From arrays shaped (origin, step ahead)."""
        columns = recorded_steps(errors.shape[1]) - 1
        record = cls(*np.full((2, n_rows, len(columns)), np.nan))
        record.errors[origins] = errors[:, columns]
        record.heights[origins] = heights[:, columns]
        return record


def _running(sizes: pd.Series | pd.DataFrame, half_life: float) -> np.ndarray:
    """A running mean of relative sizes, which starts from the usual one, 1."""
    total = sizes.fillna(0).clip(upper=_WILD).ewm(halflife=half_life).sum().to_numpy()
    count = sizes.notna().ewm(halflife=half_life).sum().to_numpy()
    prior = _WORTH_OF_THE_USUAL_SIZE * half_life * np.exp(-_FADING * count / half_life)
    return (total + prior) / (count + prior)


@dataclass
class Intervals:
    """The rule for an error's size."""

    period: int
    by_step: np.ndarray  # the usual size
    powers: np.ndarray
    factor: float = 1.0

    @classmethod
    def fit(cls, record: Record, horizon: int, period: int, spread: float) -> Self:
        """The usual size at each step, and then a gamma regression for the rest."""
        from sklearn.linear_model import GammaRegressor

        steps = recorded_steps(horizon)
        sizes = np.abs(record.errors) + _TINY * spread
        self = cls(period, _usual_sizes(steps, sizes, horizon), _USUAL_POWERS)
        origins = np.flatnonzero(np.isfinite(sizes).any(axis=1))
        n_independent = evidence(len(origins), horizon)
        origins = origins[:: 1 + origins.size * len(steps) // _MOST_FITTED]

        terms = self._terms(record, origins, steps, record.heights[origins])
        ratios = sizes[origins] / self._sizes(terms, steps)
        known = _is_ordinary(record.errors[origins], terms)
        if known.sum() < _FEWEST_FITTED:
            return self
        regression = GammaRegressor(alpha=_PULL / n_independent**2)
        regression.fit(terms[known], ratios[known].clip(_LEAST_SIZE, _WILD))
        self.powers = _USUAL_POWERS + regression.coef_
        self.factor = float(np.exp(regression.intercept_))
        return self

    def _terms(
        self,
        record: Record,
        origins: np.ndarray,
        steps: np.ndarray,
        heights: np.ndarray,
    ) -> np.ndarray:
        """Logarithms of what the size follows, shaped (origin, step, term)."""
        recorded = recorded_steps(len(self.by_step))
        relative = pd.DataFrame(np.abs(record.errors) / self.by_step[recorded - 1])
        # An error is known only when its time has come.
        by_time = pd.DataFrame(
            {step: relative[place].shift(step) for place, step in enumerate(recorded)}
        )
        surprises = by_time.mean(axis=1)
        slow = _running(surprises, _SLOW * self.period)[origins, None]
        fast = _running(surprises, _FAST * self.period)[origins, None]
        newest = _running(by_time[1], _NEWEST_HALF_LIFE)[origins, None]

        same_phase = origins[:, None] + (steps - 1) % self.period + 1 - self.period
        same_phase = np.maximum(same_phase, 0)
        nearest = np.abs(steps[:, None] - recorded).argmin(axis=1)
        phase = self._by_phase(surprises.to_frame())[same_phase, 0]
        phase_and_step = self._by_phase(by_time)[same_phase, nearest]

        slow, fast, newest, phase, phase_and_step = (
            np.log(each + _LEAST_SIZE)
            for each in (slow, fast, newest, phase, phase_and_step)
        )
        terms = [slow, fast - slow, (newest - slow) / np.sqrt(steps)]
        terms += [phase - slow, phase_and_step - phase]
        terms += [np.log(heights + _EDGE), np.log(1 - heights + _EDGE)]
        return np.stack(np.broadcast_arrays(*terms), axis=-1)

    def _by_phase(self, sizes: pd.DataFrame) -> np.ndarray:
        """Running means over the rows that lie whole periods apart."""
        n_periods = math.ceil(len(sizes) / self.period)
        padded = sizes.reindex(range(n_periods * self.period)).to_numpy()
        by_period = pd.DataFrame(padded.reshape(n_periods, -1))
        return _running(by_period, _AT_THIS_PHASE).reshape(padded.shape)

    def _sizes(self, terms: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self.factor * self.by_step[steps - 1] * np.exp(terms @ self.powers)

    def quantiles(
        self,
        record: Record,
        origins: np.ndarray,
        heights: np.ndarray,
        doubt: np.ndarray,
        levels: Sequence[float],
    ) -> np.ndarray:
        """What to add to the forecasts from `origins`: (level, origin, step ahead).

        `doubt` is the standard deviation of a further error, of another cause.
        """
        horizon = len(self.by_step)
        recorded = recorded_steps(horizon)
        rows = np.arange(len(record.errors))
        terms = self._terms(record, rows, recorded, record.heights)
        shapes = np.clip(record.errors / self._sizes(terms, recorded), -_WILD, _WILD)
        usable = _is_ordinary(record.errors, terms)
        known_at = rows[:, None] + recorded

        def shape_of(chosen: np.ndarray, prior: np.ndarray) -> np.ndarray:
            order = np.argsort(known_at[chosen], kind="stable")
            n_known = np.searchsorted(known_at[chosen][order], origins, side="right")
            return _shape(shapes[chosen][order], n_known, levels, horizon, prior)

        overall = shape_of(usable, _USUAL_SHAPE.ppf(levels)[:, None])
        result = np.zeros((len(levels), *heights.shape))
        for band in range(_BANDS):
            shape = shape_of(usable & (_band(record.heights) == band), overall)
            result += shape[:, :, None] * (_band(heights) == band)
        steps = np.arange(1, horizon + 1)
        sizes = self._sizes(self._terms(record, origins, steps, heights), steps)
        deviation = _USUAL_SHAPE.std() * sizes
        further = np.hypot(deviation, doubt) - deviation
        return result * sizes + stats.norm.ppf(levels)[:, None, None] * further


def _is_ordinary(errors: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Not missing, and not next to none, as errors are on a solar night."""
    return (np.abs(errors) > 0) & (terms[..., _PHASE_TERM] > np.log(_QUIET))


def _band(heights: np.ndarray) -> np.ndarray:
    return np.minimum(np.floor(_BANDS * heights), _BANDS - 1)


def _usual_sizes(steps: np.ndarray, sizes: np.ndarray, horizon: int) -> np.ndarray:
    """The mean size at each step, which never falls with the step.

    Beyond the steps that were tested, it grows as a random walk's does.
    """
    from sklearn.isotonic import isotonic_regression

    by_step = pd.DataFrame(sizes, columns=steps).dropna(axis="columns", how="all")
    highest = by_step.quantile(1 - _WILD_SHARE, interpolation="higher")
    means = by_step.clip(upper=highest, axis=1).mean()
    rising = isotonic_regression(means, sample_weight=by_step.count())
    tested = by_step.columns.to_numpy(float)
    every_step = np.arange(1, horizon + 1)
    within = np.exp(np.interp(np.log(every_step), np.log(tested), np.log(rising)))
    return within * np.sqrt(np.maximum(every_step / tested[-1], 1))


def _shape(
    shapes: np.ndarray,
    n_known: np.ndarray,
    levels: Sequence[float],
    horizon: int,
    prior: np.ndarray,
) -> np.ndarray:
    """Quantiles of the latest of the first `n_known` shapes, as (level, origin).

    While they are few, they are mixed with the `prior` quantiles.
    """
    n_steps = len(recorded_steps(horizon))
    memory = _SHAPE_MEMORY * n_steps
    first = max(0, n_known.min() - memory)
    latest = pd.Series(shapes[first:]).rolling(memory, min_periods=1)
    n_independent = evidence(np.minimum(n_known, memory) / n_steps, horizon)
    trust = n_independent / (n_independent + _WORTH_OF_A_PRIOR)
    seen = [np.append(0, latest.quantile(level))[n_known - first] for level in levels]
    return trust * np.array(seen) + (1 - trust) * prior
