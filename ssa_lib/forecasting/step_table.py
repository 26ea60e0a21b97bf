"""A table with a row for each origin and step ahead.

Its columns describe the time that is forecast, so one model with one output serves
every step. Values of the target are taken relative to its mean over the last period.
"""

from collections.abc import Iterator

import numpy as np

from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.readings import Readings
from ssa_lib.models.family import Params

_NEWEST_LAGS = 4
_RECENT_PERIODS = (0.25, 3, 7)  # over which means are taken
_HARMONICS = {"day": 3, "week": 3, "year": 3}
_YEAR_HARMONICS_OF_DAYS = 1  # a few years of days hold too few winters for more
_PERIODS_COMPARED = 56  # with the present one
_HALF_LIFE_OF_A_LIKENESS = 28  # periods
_SPAN_COMPARED = 0.25  # of a period, up to the origin ...
_ROWS_COMPARED = 8  # ... of which so many rows are read
_FURTHEST = 10  # units, at which every column is clipped
_ROUNDING = 1e-6

Columns = Iterator[np.ndarray]


def _at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values in these rows. The first stands in for any before it."""
    return values[np.maximum(rows, 0)]


def running_mean(values: np.ndarray, window: float) -> np.ndarray:
    """For each row, the mean of the `window` rows that end with it."""
    window = max(1, round(window))
    sums = np.cumsum(values, axis=0)
    sums[window:] -= sums[:-window].copy()
    counts = np.minimum(np.arange(1, len(values) + 1), window)
    return (sums.T / counts).T


def _same_phase(
    values: np.ndarray, rows: np.ndarray, period: int, count: int
) -> np.ndarray:
    """The values in `rows` and whole periods before them, shaped (period, row)."""
    periods_back = np.minimum(np.arange(count)[:, None], np.maximum(rows, 0) // period)
    return _at(values, rows - period * periods_back)


class StepTable:
    """The rows for some pairs of an origin and a step. Other arrays are by pair too."""

    def __init__(
        self,
        features: Features,
        readings: Readings,
        origins: np.ndarray,
        steps: np.ndarray,
    ) -> None:
        self.features = features
        self.readings = readings
        self.origins = origins
        self.steps = steps
        self.times = origins + steps
        self.period = features.main_period
        self.target = readings.target
        self.means = running_mean(self.target, self.period)
        self.level = self.means[origins]
        self.now = self.target[origins]

    def rows(self, base: np.ndarray, unit: float, params: Params) -> np.ndarray:
        """`base` is the forecast to correct, and `unit` the size of a usual change."""
        with_levels = params["inputs"] != "changes"
        changes = [base - self.level, base - self.now]
        changes += [*self._recent(), *self._seasons(), *self._known_effect()]
        if params.get("look_alikes"):
            changes += self._look_alikes()
        for news in self._news():  # it matters less, the further ahead we look
            changes += [news, news / np.sqrt(self.steps)]
        columns = [change / unit for change in changes]
        columns += [self.steps / self.features.lags, 1 / self.steps]
        columns += [*self._calendar(), *self._known()]
        if with_levels:
            columns += [self.level, self.now]
        if params.get("past_inputs", True):
            columns += self._past(with_levels)
        table = np.column_stack([each.astype(np.float32) for each in columns])
        return table.clip(-_FURTHEST, _FURTHEST, out=table)

    def _latest_like(self, period: int) -> np.ndarray:
        """The latest known row that has the phase of the time that is forecast."""
        return self.origins + (self.steps - 1) % period + 1 - period

    def _recent(self) -> Columns:
        """The latest values, some means, and how much the series has been moving."""
        for lag in range(_NEWEST_LAGS):
            yield _at(self.target, self.origins - lag) - self.level
        for count in _RECENT_PERIODS:
            means = running_mean(self.target, count * self.period)
            yield means[self.origins] - self.level
        yield _at(self.means, self.origins - self.period) - self.level
        distances = np.abs(self.target - self.means)
        yield running_mean(distances, self.period)[self.origins]

    def _seasons(self) -> Columns:
        """What the series did at this phase of earlier periods."""
        for period, count in self.features.seasons_averaged.items():
            rows = self._latest_like(period)
            earlier = _same_phase(self.target, rows, period, count)
            yield earlier[0] - self.level
            yield earlier[1] - self.level
            yield earlier.mean(axis=0) - self.level
            yield np.median(earlier, axis=0) - self.level
            yield earlier[0] - _at(self.means, self.origins - period)
            yield earlier[0] - _at(self.target, rows - 1)
            yield earlier[0] - _at(self.target, np.minimum(rows + 1, self.origins))
            pattern = self.target - self.means
            yield _same_phase(pattern, rows, period, 2 * count).mean(axis=0)

    def _look_alikes(self) -> Columns:
        """What followed in earlier periods, weighted by how like this one they began.

        So a working day that has begun like a Sunday may go on like one.
        """
        count = min(_PERIODS_COMPARED, self.features.memory // (2 * self.period))
        periods_back = np.arange(count)
        origins, places = np.unique(self.origins, return_inverse=True)
        earlier = origins[:, None] - self.period * (periods_back + 1)
        span = max(2, round(_SPAN_COMPARED * self.period))
        lags = np.unique(np.linspace(0, span - 1, _ROWS_COMPARED).astype(int))
        leads = [  # of the present over each earlier time, lag by lag
            _at(self.target, origins[:, None] - lag) - _at(self.target, earlier - lag)
            for lag in lags
        ]
        distances = sum(lead**2 for lead in leads) + _ROUNDING
        weights = 0.5 ** (periods_back / _HALF_LIFE_OF_A_LIKENESS) / distances**2
        weights[:, 1:] *= earlier[:, 1:] >= 0
        weights /= weights.sum(axis=1, keepdims=True)

        rows = self._latest_like(self.period)
        followed = np.zeros(len(rows))
        for back, weight in enumerate(weights.T):
            followed += weight[places] * _at(self.target, rows - back * self.period)
        yield followed - self.level
        yield (weights * sum(leads) / len(leads)).sum(axis=1)[places]
        news = (weights * leads[0]).sum(axis=1)[places]
        yield news
        yield news / np.sqrt(self.steps)

    def _news(self) -> Columns:
        """How the present differs from what was usual."""
        yield self.now - self.level
        yield self.now - _at(self.target, self.origins - 1)
        for period, count in self.features.seasons_averaged.items():
            season = self.readings.seasons[period][: len(self.target)]
            offsets = self.target - season[:, 1]
            yield self.now - season[self.origins, 0]
            yield offsets[self.origins]
            yield offsets[self.origins] - _at(offsets, self.origins - 1)
            yield running_mean(offsets, self.period)[self.origins]
            pattern = self.target - self.means
            earlier = _same_phase(pattern, self.origins - period, period, 2 * count)
            yield pattern[self.origins] - earlier.mean(axis=0)

    def _calendar(self) -> Columns:
        clock = self.readings.clock
        times, places = np.unique(self.times, return_inverse=True)
        for cycle in clock:
            harmonics = _HARMONICS[cycle]
            if cycle == "year" and "week" in clock:
                harmonics = _YEAR_HARMONICS_OF_DAYS
            yield self.readings.waves(cycle, harmonics, times)[places]
            yield clock[cycle][self.times]  # on which a tree can find a fixed holiday
        if "week" in clock:
            weekdays = (clock["week"][self.times] * 7 + _ROUNDING).astype(int) % 7
            yield np.eye(7)[weekdays]

    def _past(self, with_levels: bool) -> Columns:
        past = self.readings.past
        latest = past[self.origins]
        yield latest - running_mean(past, self.period)[self.origins]
        yield latest - _at(past, self.origins - 1)
        if with_levels:
            yield latest

    def _known(self) -> Columns:
        """Each known input at that time, its changes, and its mean: heat lingers."""
        known = self.readings.known
        coming = known[self.times]
        lingering = running_mean(known, self.period / 2)
        yield coming
        yield coming - known[self.times - 1]
        yield coming - known[self.origins]
        yield coming - _at(known, self._latest_like(self.period))
        yield lingering[self.times]
        yield lingering[self.times] - lingering[self.origins]

    def _known_effect(self) -> Columns:
        if self.features.effect:
            effect = self.readings.effect
            yield effect[self.times] - running_mean(effect, self.period)[self.origins]
            yield effect[self.times] - _at(effect, self._latest_like(self.period))
