"""From a table to scaled arrays. Everything here is learnt from the training part."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.forecasting.diagnostics import collinearity, find_periods
from ssa_lib.forecasting.windows import run_lengths
from ssa_lib.tables import Encoder, Grid, fill_short_gaps, repair_outliers

DAY = 86400  # seconds
DAYS_IN_YEAR = 365.25
_CYCLE_SECONDS = {"day": DAY, "week": 7 * DAY, "year": DAYS_IN_YEAR * DAY}
_CYCLE_MARGIN = 1.5  # a cycle must hold this many steps, and the data this many cycles
_SEASONS_AVERAGED = (7, 4)  # of the two periods: a week of days, a month of weeks
_SAME_PERIOD = 0.05  # two periods that differ by less than this share are one
_SEASONS_NEEDED = 5  # for a period to be used
_SEASONS_NEEDED_IF_SHORT = 3
_SHORT_PERIOD = 53  # the weeks of a year
_MOST_LAGS = 24
_ROWS_FOR_A_LAG = 5
_SPARE_ROWS = 3  # the regressions also read a little before each lag and season
_FURTHEST = 10  # scaled units: beyond this an input is a glitch, and is clipped
_KEPT_VARIANCE = 0.95  # by the principal components
_NEAR_ZERO = 0.05  # of the largest value
_OFTEN = 0.02  # of the rows: a series that is so often near zero rests there


@dataclass
class Readings:
    """Scaled arrays by row.

    Row t of `known`, `seasons` and `clock` is available before t, so those three run
    on over the horizon.
    """

    target: np.ndarray  # a short gap holds the last reading, a long one the last period
    actual: np.ndarray  # NaN where there was no reading
    unbroken: np.ndarray  # rows since the last gap too long to fill
    past: np.ndarray
    known: np.ndarray
    seasons: dict[int, np.ndarray]  # by period: the value a period ago, and its mean
    clock: dict[str, np.ndarray]  # the share of the day, week and year gone by

    def waves(self, cycle: str, harmonics: int, rows: np.ndarray) -> np.ndarray:
        """Sines and cosines of a calendar cycle. None, if the series lacks it."""
        if cycle not in self.clock:
            return np.empty((len(rows), 0))
        turns = self.clock[cycle][rows, None]
        angles = 2 * np.pi * turns * np.arange(1, harmonics + 1)
        return np.hstack([np.sin(angles), np.cos(angles)])


@dataclass
class Features:
    """What is learnt before any model: the columns, scales, periods and calendar."""

    target: Any
    grid: Grid
    past: Encoder
    known: Encoder
    scalers: dict[str, np.ndarray]  # each column's shift, spread and mean
    mixing: np.ndarray  # past inputs → the columns kept, or principal components
    periods: list[int]
    cycles: list[str]
    lags: int
    floor: float  # a series that rests at zero, like wind, is not let below it
    change: float  # the usual size of one step's change, scaled
    repair: bool

    @classmethod
    def fit(
        cls,
        training: pd.DataFrame,
        grid: Grid,
        target: Any,
        known: list[Any],
        scaling: str,
        collinear: str,
        repair: bool,
    ) -> Self:
        """Of every column but `target` and `known`, only the past is read."""
        series = training[target]
        past_encoder = Encoder.fit(training.drop(columns=[target, *known]))
        known_encoder = Encoder.fit(training[known])
        past = past_encoder.transform(training)
        scalers = {
            "target": _scaler(series.to_frame(), scaling),
            "past": _scaler(past, scaling),
            "known": _scaler(known_encoder.transform(training), scaling),
        }
        cycles = _cycles(grid, len(training))
        near_zero = series <= _NEAR_ZERO * series.max()
        rests_at_zero = series.min() >= 0 and near_zero.mean() > _OFTEN
        usual_change = np.sqrt((series.diff() ** 2).mean())
        _, spread, _ = scalers["target"][:, 0]
        return cls(
            target=target,
            grid=grid,
            past=past_encoder,
            known=known_encoder,
            scalers=scalers,
            mixing=_mixing(past, series, scalers["past"], collinear),
            periods=_periods(series, grid, cycles),
            cycles=cycles,
            lags=min(_MOST_LAGS, len(training) // _ROWS_FOR_A_LAG),
            floor=0.0 if rests_at_zero else -np.inf,
            change=float(usual_change / spread),
            repair=repair,
        )

    @property
    def reach(self) -> int:
        """How many rows of history the seasonal and lag terms read."""
        pairs = zip(self.periods, _SEASONS_AVERAGED, strict=False)
        seasons = [period * count for period, count in pairs]
        return max([self.lags, *seasons]) + _SPARE_ROWS

    @property
    def unit(self) -> float:
        """One scaled unit of the target, in its own units."""
        return self.scalers["target"][1, 0]

    def unscale(self, values: np.ndarray) -> np.ndarray:
        """Scaled values of the target, in its own units."""
        shift, spread, _ = self.scalers["target"][:, 0]
        return values * spread + shift

    def _repaired(self, rows: pd.DataFrame) -> pd.DataFrame:
        return repair_outliers(rows) if self.repair else rows

    def transform(self, frame: pd.DataFrame, horizon: int) -> Readings:
        """The readings of rows on the grid, whose last `horizon` are the future."""
        n_past = len(frame) - horizon
        shift, spread, mean = self.scalers["target"][:, 0]
        actual = (frame[self.target] - shift) / spread
        filled = fill_short_gaps(self._repaired(actual.to_frame())).iloc[:, 0]
        phase = np.arange(len(filled)) % min(self.periods, default=1)
        carried = filled.groupby(phase).ffill().ffill().fillna((mean - shift) / spread)

        seasons = {}
        for period, count in zip(self.periods, _SEASONS_AVERAGED, strict=False):
            last = carried.shift(period).fillna(carried.iloc[0])
            earlier = {ago: filled.shift(ago * period) for ago in range(1, count + 1)}
            usual = pd.DataFrame(earlier).mean(axis=1).fillna(last)
            seasons[period] = np.column_stack([last, usual])

        past = self._repaired(self.past.transform(frame.iloc[:n_past]))
        return Readings(
            target=carried.to_numpy()[:n_past],
            actual=actual.to_numpy()[:n_past],
            unbroken=run_lengths(filled.notna().to_numpy()[:n_past]),
            past=_scaled(past, self.scalers["past"]) @ self.mixing,
            known=_scaled(self.known.transform(frame), self.scalers["known"]),
            seasons=seasons,
            clock=_clock(frame.index, self.cycles),
        )


def _scaler(rows: pd.DataFrame, scaling: str) -> np.ndarray:
    """Each column's shift, its spread and, for filling gaps, its mean."""
    if scaling == "minmax":
        shift = rows.min()
        spread = rows.max() - rows.min()
    else:
        shift = rows.mean()
        spread = rows.std()
    return np.array([shift, spread.where(spread > 0, 1.0), rows.mean()], dtype=float)


def _scaled(rows: pd.DataFrame, scaler: np.ndarray) -> np.ndarray:
    shift, spread, mean = scaler
    values = fill_short_gaps(rows).to_numpy(float)
    values = np.where(np.isfinite(values), values, mean)
    return np.clip((values - shift) / spread, -_FURTHEST, _FURTHEST)


def _mixing(
    past: pd.DataFrame, target: pd.Series, scaler: np.ndarray, collinear: str
) -> np.ndarray:
    everything = np.eye(past.shape[1])
    if collinear == "keep" or past.shape[1] < 2:
        return everything
    if collinear == "drop":
        keep = collinearity(past, target=target)["keep"]
        return everything[:, keep.reindex(past.columns, fill_value=False)]
    from sklearn.decomposition import PCA

    pca = PCA(_KEPT_VARIANCE, svd_solver="covariance_eigh")
    return pca.fit(_scaled(past, scaler)).components_.T


def _cycles(grid: Grid, n_rows: int) -> list[str]:
    """The calendar's cycles that rows at this step, and so many of them, can show."""
    if not grid.seconds:
        return []
    shortest = _CYCLE_MARGIN * grid.seconds
    longest = n_rows * grid.seconds / _CYCLE_MARGIN
    return [name for name, span in _CYCLE_SECONDS.items() if shortest < span < longest]


def _clock(index: Any, cycles: list[str]) -> dict[str, np.ndarray]:
    if not cycles:
        return {}
    day = np.asarray(index.hour * 3600 + index.minute * 60 + index.second) / DAY
    shares = {
        "day": day,
        "week": (index.day_of_week + day) / 7,
        "year": (index.day_of_year - 1 + day) / DAYS_IN_YEAR,
    }
    return {cycle: np.asarray(shares[cycle]) for cycle in cycles}


def _periods(series: pd.Series, grid: Grid, cycles: list[str]) -> list[int]:
    """Up to two periods, in rows: the calendar's first, and then the series' own."""
    start: Any = series.index[0]
    half_step = (grid.seconds or 0) / 2
    periods = []
    for cycle in cycles:
        end = start + pd.Timedelta(seconds=_CYCLE_SECONDS[cycle] - half_step)
        periods.append(int(series.index.searchsorted(end)))
    own_periods = find_periods(series)[: 1 if periods else 2]
    periods += [
        own
        for own in own_periods
        if all(abs(own / period - 1) > _SAME_PERIOD for period in periods)
    ]
    longest_short = min(len(series) / _SEASONS_NEEDED_IF_SHORT, _SHORT_PERIOD)
    longest = max(len(series) / _SEASONS_NEEDED, longest_short)
    usable = [period for period in periods if 1 < period <= longest]
    return sorted(usable[:2])
