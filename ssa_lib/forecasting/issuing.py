"""From the models' forecasts to those that are issued: guarded, and with quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ssa_lib.forecasting.guard import Guard, Present
from ssa_lib.forecasting.intervals import Intervals, Record

Bounds = tuple[float, float]
NO_BOUNDS = (-np.inf, np.inf)
_NEAR_THE_FLOOR = 0.1  # of the interval's width


def quantile_levels(coverage: float, quantiles: Sequence[float]) -> dict[str, float]:
    """The columns that follow `forecast`, and the quantile that each holds."""
    tail = (1 - coverage) / 2
    levels = {"lower": tail, "upper": 1 - tail}
    return levels | {f"q{level:g}": level for level in quantiles}


@dataclass
class Growth:
    """How errors grow with the series, as they do if its logarithm is forecast."""

    power: float = 0.0
    knee: float = 1.0  # a level below which they shrink no further
    usual: float = 1.0

    def __call__(self, level: np.ndarray) -> np.ndarray:
        return (np.hypot(level, self.knee) / self.usual) ** self.power


@dataclass
class Guarded:
    """Forecasts that the guard and the bounds have seen. (origin, step ahead)."""

    forecasts: np.ndarray
    doubt: np.ndarray  # the size of the error that the guard fears, beside the usual
    present: Present
    bounds: Bounds

    @classmethod
    def of(
        cls, own: np.ndarray, present: Present, guard: Guard | None, bounds: Bounds
    ) -> "Guarded":
        """`own` is what a model has said."""
        self = cls(own, np.zeros_like(own), present, bounds)
        if guard:
            own, self.doubt = guard.apply(own, present)
        self.forecasts = self.within_bounds(own, slice(None))
        return self

    def within_bounds(self, values: np.ndarray, chosen: slice) -> np.ndarray:
        """Values for some of the origins, kept to the floor and the user's bounds."""
        return np.clip(np.maximum(values, self.present.floor[chosen]), *self.bounds)

    @property
    def heights(self) -> np.ndarray:
        """Where each forecast lies between the lowest and highest recent readings."""
        lowest, highest = self.present.recent_range.T[:, :, None]
        span = np.where(highest > lowest, highest - lowest, np.inf)
        return np.clip((self.forecasts - lowest) / span, 0, 1)

    def record(self, actual: np.ndarray, n_rows: int, growth: Growth) -> Record:
        """How these forecasts turned out."""
        errors = (actual - self.forecasts) / growth(self.present.level)
        return Record.of(self.present.origins, errors, self.heights, n_rows)

    def columns(
        self,
        chosen: slice,
        intervals: Intervals,
        record: Record,
        growth: Growth,
        levels: dict[str, float],
    ) -> dict[str, np.ndarray]:
        """The forecasts from some of the origins, and their quantiles."""
        origins = self.present.origins[chosen]
        heights = self.heights[chosen]
        scale = growth(self.present.level[chosen])
        doubt = self.doubt[chosen] / scale
        offsets = intervals.quantiles(
            record, origins, heights, doubt, [*levels.values()]
        )
        forecasts = self.forecasts[chosen]
        columns = {"forecast": forecasts}
        for (name, level), offset in zip(levels.items(), offsets, strict=True):
            # The interval holds the forecast, and so must all that lies outside it.
            if level <= levels["lower"]:
                offset = np.minimum(offset, 0)
            if level >= levels["upper"]:
                offset = np.maximum(offset, 0)
            columns[name] = self.within_bounds(forecasts + scale * offset, chosen)

        # Readings pile up on a floor, so to stop just short of it misses them all.
        floor = self.within_bounds(np.full_like(forecasts, -np.inf), chosen)
        width = columns["upper"] - columns["lower"]
        is_near = columns["lower"] - floor < _NEAR_THE_FLOOR * width
        for name, level in levels.items():
            if level <= levels["lower"]:
                columns[name] = np.where(is_near, floor, columns[name])
        return columns
