"""From a table to the scaled arrays that models read. Everything here is learnt from the training part alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.forecasting.diagnostics import collinearity, find_periods
from ssa_lib.forecasting.windows import run_lengths
from ssa_lib.tables import Encoder, Grid, fill_short_gaps, repair_outliers

DAY, WEEK, YEAR = 86400, 7 * 86400, 365.25 * 86400
_SEASONS_AVERAGED = (
    7,
    4,
)  # of the short period and the long one: a week of days, a month of weeks
_MOST_LAGS = 24
_FURTHEST = 10  # scaled units: beyond this an input is a glitch, which must not drag the forecast with it


@dataclass
class Readings:
    """Scaled arrays by row. Row t of `known`, `seasons` and `clock` is available before t, so they run `horizon` on."""

    target: (
        np.ndarray
    )  # a short gap holds the last reading, and a long one the last period's
    actual: np.ndarray  # NaN where there was no reading
    unbroken: np.ndarray  # rows since the last gap too long to fill
    past: np.ndarray
    known: np.ndarray
    seasons: dict[
        int, np.ndarray
    ]  # by period: the value a period ago, and its mean over several periods
    clock: dict[str, np.ndarray]  # the share of the day, week and year gone by

    def waves(self, cycle: str, harmonics: int, rows: np.ndarray) -> np.ndarray:
        """Sines and cosines of a calendar cycle at some rows; no columns if the series does not have that cycle."""
        if cycle not in self.clock:
            return np.empty((len(rows), 0))
        angles = 2 * np.pi * self.clock[cycle][rows, None] * np.arange(1, harmonics + 1)
        return np.hstack([np.sin(angles), np.cos(angles)])


def _scaler(rows: pd.DataFrame, scaling: str) -> np.ndarray:
    """Each column's shift, spread and, for filling, mean."""
    shift, spread = (
        (rows.min(), rows.max() - rows.min())
        if scaling == "minmax"
        else (rows.mean(), rows.std())
    )
    return np.array([shift, spread.where(spread > 0, 1.0), rows.mean()], dtype=float)


def _scaled(rows: pd.DataFrame, scaler: np.ndarray) -> np.ndarray:
    shift, spread, mean = scaler
    values = fill_short_gaps(rows).to_numpy(float)
    return np.clip(
        (np.where(np.isfinite(values), values, mean) - shift) / spread,
        -_FURTHEST,
        _FURTHEST,
    )


@dataclass
class Features:
    """What is learnt about a table before any model: its columns, scales, periods and calendar."""

    target: Any
    grid: Grid
    past: Encoder
    known: Encoder
    scalers: dict[str, np.ndarray]
    mixing: np.ndarray  # past inputs → the columns kept, or principal components
    periods: list[int]
    cycles: list[str]
    lags: int
    floor: float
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
    ) -> "Features":
        """Learn from the training rows. Every column but `target` and `known` is a past-only input."""
        series = training[target]
        past_encoder, known_encoder = (
            Encoder.fit(training.drop(columns=[target, *known])),
            Encoder.fit(training[known]),
        )
        past = past_encoder.transform(training)
        parts = {
            "target": series.to_frame(),
            "past": past,
            "known": known_encoder.transform(training),
        }
        scalers = {name: _scaler(rows, scaling) for name, rows in parts.items()}
        mixing = np.eye(past.shape[1])
        if collinear == "drop" and past.shape[1] > 1:
            mixing = mixing[
                :,
                collinearity(past, target=series)["keep"].reindex(
                    past.columns, fill_value=False
                ),
            ]
        elif collinear == "pca" and past.shape[1] > 1:
            from sklearn.decomposition import PCA

            mixing = (
                PCA(0.95, svd_solver="covariance_eigh")
                .fit(_scaled(past, scalers["past"]))
                .components_.T
            )

        span, step = len(training), grid.seconds
        lengths = {"day": DAY, "week": WEEK, "year": YEAR}
        cycles = [
            name
            for name, length in lengths.items()
            if step and 1.5 * step < length < span * step / 1.5
        ]
        periods = _periods(series, grid, [lengths[name] for name in cycles])
        rests_at_zero = (
            series.min() >= 0 and (series <= 0.05 * series.max()).mean() > 0.02
        )
        change = float(np.sqrt((series.diff() ** 2).mean()) / scalers["target"][1, 0])
        lags, floor = min(_MOST_LAGS, span // 5), 0.0 if rests_at_zero else -np.inf
        return cls(
            target,
            grid,
            past_encoder,
            known_encoder,
            scalers,
            mixing,
            periods,
            cycles,
            lags,
            floor,
            change,
            repair,
        )

    @property
    def reach(self) -> int:
        """How many rows of history the seasonal and lag terms read."""
        seasons = (
            period * count
            for period, count in zip(self.periods, _SEASONS_AVERAGED, strict=False)
        )
        return max([self.lags, *seasons]) + 3

    def unscale(self, values: np.ndarray) -> np.ndarray:
        """Scaled values of the target in its own units. A series that rests at zero, like wind, is not let below it."""
        shift, spread, _ = self.scalers["target"][:, 0]
        return np.maximum(values * spread + shift, self.floor)

    def transform(self, frame: pd.DataFrame, horizon: int) -> Readings:
        """Readings of rows on the grid. The last `horizon` rows are the future, where only known inputs count."""
        n = len(frame) - horizon
        shift, spread, mean = self.scalers["target"][:, 0]
        actual = (frame[self.target] - shift) / spread
        tidy = repair_outliers if self.repair else lambda rows: rows
        filled = fill_short_gaps(tidy(actual.to_frame())).iloc[:, 0]
        phase = np.arange(len(filled)) % min(self.periods, default=1)
        carried = filled.groupby(phase).ffill().ffill().fillna((mean - shift) / spread)
        seasons = {}
        for period, count in zip(self.periods, _SEASONS_AVERAGED, strict=False):
            last = carried.shift(period).fillna(carried.iloc[0])
            earlier = pd.DataFrame(
                {k: filled.shift(k * period) for k in range(1, count + 1)}
            )
            seasons[period] = np.column_stack([last, earlier.mean(axis=1).fillna(last)])
        return Readings(
            target=carried.to_numpy()[:n],
            actual=actual.to_numpy()[:n],
            unbroken=run_lengths(filled.notna().to_numpy()[:n]),
            past=_scaled(
                tidy(self.past.transform(frame.iloc[:n])), self.scalers["past"]
            )
            @ self.mixing,
            known=_scaled(self.known.transform(frame), self.scalers["known"]),
            seasons=seasons,
            clock=_clock(frame.index, self.cycles),
        )

    def network_rows(self, readings: Readings, inputs: str) -> np.ndarray:
        """A network's input at each row. "plain" is the levels alone, "changes" has none, "both" has both."""
        n = len(readings.target)
        levels = np.column_stack([readings.target, readings.past])
        columns = (
            [readings.known[:n]]
            if inputs == "changes"
            else [levels, readings.known[:n]]
        )
        if inputs != "plain":
            changes = np.diff(levels, axis=0, prepend=levels[:1])
            changes[:, 0] /= self.change or 1
            columns += [
                changes,
                *(
                    readings.waves(cycle, 1 + (cycle == "day"), np.arange(n))
                    for cycle in self.cycles
                ),
            ]
            if "week" in self.cycles:
                columns.append(readings.clock["week"][:n] >= 5 / 7)
            for season in (
                readings.seasons.values()
            ):  # how today differs, and what came next in earlier seasons
                terms = [
                    readings.target - season[:n, 1],
                    season[1 : n + 1, 1] - season[:n, 1],
                ]
                columns.append(np.column_stack(terms) / (self.change or 1))
        return np.column_stack(columns).astype(np.float32)


def _clock(index: Any, cycles: list[str]) -> dict[str, np.ndarray]:
    if not cycles:
        return {}
    day = np.asarray(index.hour * 3600 + index.minute * 60 + index.second) / DAY
    shares = {
        "day": day,
        "week": (index.day_of_week + day) / 7,
        "year": (index.day_of_year - 1 + day) / 365.25,
    }
    return {cycle: np.asarray(shares[cycle]) for cycle in cycles}


def _periods(series: pd.Series, grid: Grid, cycle_seconds: list[float]) -> list[int]:
    """The calendar's periods in rows, and the series' own if it has another: the first two that recur often enough."""
    start: Any = series.index[0]
    periods = [
        int(
            series.index.searchsorted(
                start + pd.Timedelta(seconds=length - (grid.seconds or 0) / 2)
            )
        )
        for length in cycle_seconds
    ]
    found = find_periods(series)[: 1 if periods else 2]
    periods += [
        own for own in found if all(abs(own / period - 1) > 0.05 for period in periods)
    ]
    longest = max(len(series) / 5, min(len(series) / 3, 53))
    return sorted([period for period in periods if 1 < period <= longest][:2])
