"""From a table to scaled arrays. All of it is learnt from the rows given to `fit`."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.forecasting import gaps
from ssa_lib.forecasting.cycles import clock, cycles_of, periods_of, waves
from ssa_lib.forecasting.diagnostics import collinearity
from ssa_lib.forecasting.effect import KnownEffect
from ssa_lib.forecasting.readings import Readings
from ssa_lib.forecasting.windows import run_lengths
from ssa_lib.tables import Encoder, Grid, fill_short_gaps, repair_outliers, sound

_SEASONS_AVERAGED = (7, 4)  # of the two periods: a week of days, a month of weeks
_MOST_LAGS = 24
_ROWS_FOR_A_LAG = 5
_SPARE_ROWS = 3  # the regressions also read a little before each lag and season
_SETTLING_ROWS = 1000  # for filling, outlier repair and smoothing to look back on
KNEE = 0.1  # of the target's mean size
_FURTHEST = 10  # scaled units, at which an input is clipped
_KEPT_VARIANCE = 0.95  # by the principal components
_MOST_KNOWN_VALUES = 400  # that a model reads at one origin, beside their effect
_TIMES_SEEN = {"past": sound.TIMES_SEEN, "known": 1}  # a promotion need not recur
_CALENDAR_HARMONICS = {"day": 12, "week": 7, "year": 2}
# A series rests at zero, as wind does, if it comes near it and rises again.
_NEAR_ZERO = 0.05  # of its largest value
_RISEN = 0.25  # of its largest value
_STRAY_SHARE = 0.005  # of the readings may lie below its floor ...
_STRAY_DEPTH = 0.01  # ... by this share of its largest value, without lifting the floor


@dataclass
class Layout:
    """The role of each column, and what the user asked to be done with them."""

    target: Any
    known: list[Any]
    named: list[Any]  # inputs that must be used or refused, never left out
    scaling: str
    collinear: str
    repair: bool
    with_effect: bool  # whether the known inputs' effect is taken out first


@dataclass
class Features:
    """What is learnt before any model: the columns, scales, periods and calendar.

    The defaults are those of a model that was saved in format 1.
    """

    target: Any
    grid: Grid
    past: Encoder
    known: Encoder
    scalers: dict[str, np.ndarray]  # each column's shift, spread and mean
    mixing: np.ndarray  # past inputs → the columns kept, or principal components
    periods: list[int]
    cycles: list[str]
    lags: int
    floor: float  # no forecast is lower ...
    change: float  # the usual size of one step's change, scaled
    repair: bool
    floor_margin: float = np.inf  # ... unless a recent reading was this far below it
    limits: dict[str, np.ndarray] = field(default_factory=dict)  # of sound inputs
    longest_hold: int = 3  # rows for which an input's last reading stands in
    past_changes: np.ndarray | float = 0.0  # each past input's usual change, scaled
    past_leaps: np.ndarray | float = np.inf  # the longest that are believed
    past_stalls: np.ndarray | float = np.inf  # the most rows with one value, likewise
    most_known_values: int | None = None
    effect: KnownEffect | None = None
    knee: float | None = None  # if given, the target is logged: see `logged`
    accumulates: bool = False  # as a meter does, which goes on through a gap

    @classmethod
    def fit(
        cls,
        rows: pd.DataFrame,
        grid: Grid,
        layout: Layout,
        like: "Features | None" = None,
    ) -> Self:
        """Learn from `rows`. A refit keeps the periods and lags of `like`."""
        series = rows[layout.target]
        others = rows.drop(columns=[layout.target, *layout.known])
        encoders = {
            "past": Encoder.fit(others, layout.named),
            "known": Encoder.fit(rows[layout.known], layout.known),
        }
        inputs = {}
        limits = {}
        scalers = {"target": _scaler(series.to_frame(), layout.scaling)}
        for role, encoder in encoders.items():
            numbers = encoder.transform(rows)
            limits[role] = sound.sound_range(numbers, _TIMES_SEEN[role])
            inputs[role] = sound.within(numbers, limits[role])
            scalers[role] = _scaler(inputs[role], layout.scaling)

        cycles = like.cycles if like else cycles_of(rows.index, grid)
        past = inputs["past"]
        features = cls(
            target=layout.target,
            grid=grid,
            past=encoders["past"],
            known=encoders["known"],
            scalers=scalers,
            mixing=_mixing(past, series, scalers["past"], layout.collinear),
            periods=like.periods if like else periods_of(series, grid, cycles),
            cycles=cycles,
            lags=like.lags if like else min(_MOST_LAGS, len(rows) // _ROWS_FOR_A_LAG),
            floor=_floor(series),
            change=_usual_changes(series.to_frame(), scalers["target"]).item(),
            repair=layout.repair,
            floor_margin=_STRAY_DEPTH * series.max(),
            limits=limits,
            longest_hold=sound.LONGEST_HOLD,
            past_changes=_usual_changes(past, scalers["past"]),
            past_leaps=sound.sound_leaps(past, _TIMES_SEEN["past"]),
            past_stalls=sound.sound_stalls(past),
            most_known_values=_MOST_KNOWN_VALUES,
            accumulates=gaps.accumulates(series),
        )
        if layout.with_effect and layout.known:
            features.effect = features._fit_effect(inputs["known"], series)
        return features

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `asdict`."""
        self = cls(**plain)
        self.grid = Grid(**plain["grid"])
        self.past = Encoder(**plain["past"])
        self.known = Encoder(**plain["known"])
        if plain.get("effect"):
            self.effect = KnownEffect(**plain["effect"])
        return self

    def _fit_effect(self, known: pd.DataFrame, series: pd.Series) -> KnownEffect:
        calendar = [np.empty((len(series), 0))]
        times = clock(series.index, self.cycles)
        for cycle, shares in times.items():
            calendar.append(waves(shares, _CALENDAR_HARMONICS[cycle]))
        scaled = self._scaled(known, "known")
        target = self.scale(series).to_numpy()
        period = min(self.periods, default=1)
        day = times.get("day")
        return KnownEffect.fit(scaled, day, np.hstack(calendar), target, period)

    def logged(self, rows: pd.DataFrame) -> Self:
        """The features of the target's logarithm, on which effects multiply.

        It is really the inverse hyperbolic sine, which runs straight through zero
        below its knee.
        """
        series = rows[self.target]
        other = replace(self, knee=KNEE * series.abs().mean())
        bent = other._bent(series).to_frame()
        other.scalers = self.scalers | {"target": _scaler(bent, "zscore")}
        other.change = _usual_changes(bent, other.scalers["target"]).item()
        if self.effect:
            known = sound.within(self.known.transform(rows), self.limits["known"])
            other.effect = other._fit_effect(known, series)
        return other

    @property
    def seasons_averaged(self) -> dict[int, int]:
        """For each period, how many earlier ones make the usual pattern."""
        return dict(zip(self.periods, _SEASONS_AVERAGED, strict=False))

    @property
    def main_period(self) -> int:
        """The shortest period or, if there is none, the number of lags."""
        return min(self.periods, default=self.lags)

    @property
    def warm_up(self) -> int:
        """The first row that has enough before it to be an origin."""
        return max([self.lags, *self.periods]) + 2

    @property
    def reach(self) -> int:
        """How many rows of history the seasonal and lag terms need."""
        seasons = [period * count for period, count in self.seasons_averaged.items()]
        return max([self.lags, *seasons]) + _SPARE_ROWS

    @property
    def memory(self) -> int:
        """How many rows of history are read, if there are so many."""
        return 2 * self.reach + _SETTLING_ROWS

    @property
    def unit(self) -> float:
        """One scaled unit of the target, in its own units."""
        return self.scalers["target"][1, 0]

    def _bent(self, values: pd.Series) -> pd.Series:
        return np.arcsinh(values / self.knee) if self.knee else values

    def scale(self, values: pd.Series) -> pd.Series:
        """Values of the target, scaled."""
        shift, spread, _ = self.scalers["target"][:, 0]
        return (self._bent(values) - shift) / spread

    def unscale(self, values: np.ndarray) -> np.ndarray:
        """Scaled values of the target, in its own units."""
        shift, spread, _ = self.scalers["target"][:, 0]
        bent = values * spread + shift
        if not self.knee:
            return bent
        return self.knee * np.sinh(np.clip(bent, -_FURTHEST, _FURTHEST))

    def _repaired(self, rows: pd.DataFrame) -> pd.DataFrame:
        return repair_outliers(rows) if self.repair else rows

    def _scaled(self, inputs: pd.DataFrame, role: str) -> np.ndarray:
        return _scaled(inputs, self.scalers[role], self.longest_hold)

    def _without_gaps(self, values: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The scaled target with its short gaps filled, and with all of them."""
        shift, spread, mean = self.scalers["target"][:, 0]
        period = min(self.periods, default=1)
        readings = self._repaired(values.to_frame())
        filled = fill_short_gaps(readings).iloc[:, 0]
        if self.accumulates:
            carried = gaps.continued(readings.iloc[:, 0], period)
            filled = carried.where(filled.notna())
        else:
            carried = gaps.repeated(filled, period)
        return filled, carried.fillna((mean - shift) / spread)

    def _seasons(self, filled: pd.Series, carried: pd.Series) -> dict[int, np.ndarray]:
        seasons = {}
        for period, count in self.seasons_averaged.items():
            last = carried.shift(period).fillna(carried.iloc[0])
            earlier = {ago: filled.shift(ago * period) for ago in range(1, count + 1)}
            usual = pd.DataFrame(earlier).mean(axis=1).fillna(last)
            seasons[period] = np.column_stack([last, usual])
        return seasons

    def _known_steps(self, n_known: int, horizon: int) -> np.ndarray:
        """Every step ahead or, if that makes too many values, some spread evenly."""
        count = horizon
        if self.most_known_values and n_known:
            count = min(horizon, max(1, self.most_known_values // n_known))
        return np.linspace(1, horizon, count).round().astype(int)

    def transform(self, frame: pd.DataFrame, horizon: int) -> Readings:
        """The readings of rows on the grid, whose last `horizon` are the future."""
        n_past = len(frame) - horizon
        past = self.past.transform(frame.iloc[:n_past])
        stated = self.known.transform(frame)
        known = stated
        if self.limits:
            past = sound.within(past, self.limits["past"])
            past = sound.without_leaps(past, self.past_leaps)
            known = sound.nearly_within(stated, self.limits["known"])
        scaled_known = self._scaled(known, "known")
        times = clock(frame.index, self.cycles)
        effect = np.zeros(len(frame))
        effect_doubt = np.zeros(len(frame))
        if self.effect:
            effect = self.effect(scaled_known, times.get("day"))
            effect_doubt = self.effect.doubt(scaled_known, times.get("day"))
            # An input that cannot be believed may have any effect that was ever seen.
            is_unsound = (known.to_numpy() != stated.to_numpy()).any(axis=1)
            effect_doubt[is_unsound] += self.effect.span

        raw = self.scale(frame[self.target])
        filled, raw_carried = self._without_gaps(raw)
        carried = raw_carried
        if self.effect:
            filled, carried = self._without_gaps(raw - effect)
        # A value that has stuck may be true, so it is read. But it is in doubt.
        past_ages = sound.ages(sound.without_stalls(past, self.past_stalls))
        return Readings(
            raw=raw_carried.to_numpy()[:n_past],
            target=carried.to_numpy()[:n_past],
            unbroken=run_lengths(filled.notna().to_numpy()[:n_past]),
            past=self._scaled(self._repaired(past), "past") @ self.mixing,
            past_ages=past_ages.astype(np.int16),
            actual=(raw - effect).to_numpy(),
            seasons=self._seasons(filled, carried),
            known=scaled_known,
            known_steps=self._known_steps(known.shape[1], horizon),
            effect=effect,
            effect_doubt=effect_doubt,
            clock=times,
        )


def _scaler(rows: pd.DataFrame, scaling: str) -> np.ndarray:
    """Each column's shift, its spread and, for filling gaps, its mean."""
    if scaling == "minmax":
        shift = rows.min()
        spread = rows.max() - rows.min()
    else:
        shift = rows.mean()
        spread = rows.std()
    varies = rows.min() < rows.max()  # the deviation of a constant may be rounding
    return np.array([shift, spread.where(varies, 1.0), rows.mean()], dtype=float)


def _scaled(rows: pd.DataFrame, scaler: np.ndarray, longest_hold: int) -> np.ndarray:
    shift, spread, mean = scaler
    values = fill_short_gaps(rows, longest_hold).to_numpy(float)
    values = np.where(np.isfinite(values), values, mean)
    return np.clip((values - shift) / spread, -_FURTHEST, _FURTHEST)


def _usual_changes(rows: pd.DataFrame, scaler: np.ndarray) -> np.ndarray:
    """The root mean square of each column's change in one step, scaled."""
    _, spread, _ = scaler
    return np.sqrt((rows.diff() ** 2).mean().fillna(0).to_numpy(float)) / spread


def _floor(series: pd.Series) -> float:
    """Zero, or a meter's small offset from it, if the series rests there."""
    near_zero = series.abs() <= _NEAR_ZERO * series.max()
    rises_again = series[near_zero.cummax()].max() > _RISEN * series.max()
    lowest = series.quantile(_STRAY_SHARE, interpolation="higher")
    never_negative = lowest >= -_STRAY_DEPTH * series.max()
    if rises_again and never_negative:
        return min(0.0, float(lowest))
    return -np.inf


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
    return pca.fit(_scaled(past, scaler, sound.LONGEST_HOLD)).components_.T
