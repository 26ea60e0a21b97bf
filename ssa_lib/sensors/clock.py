"""Where a row lies in its run, so that a gap is never taken for adjacent rows."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables import Grid, find_column
from ssa_lib.tables.counters import ONE_WAY_SHARE, counts, is_counter_name

LEEWAY = 0.5  # steps: an interval that is further off is nearer to none, or to two
_REGULAR_SHARE = 0.75  # of the intervals are one step long, even with weekends


def times_of(table: pd.DataFrame) -> pd.Index | None:
    """The rows' times, from the index or the first column of them."""
    if isinstance(table.index, pd.PeriodIndex):
        return table.index.to_timestamp()
    if isinstance(table.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return table.index
    times = table.select_dtypes(["datetime", "datetimetz"])
    return pd.Index(times.iloc[:, 0]) if times.shape[1] else None


def _has_zone(times: pd.Index | None) -> bool:
    return getattr(times, "tz", None) is not None


def seconds(times: pd.Index) -> np.ndarray:
    if isinstance(times, pd.DatetimeIndex):
        times = times - pd.Timestamp(0, tz=times.tz)
    return times.total_seconds().to_numpy()


def _row_numbers(table: pd.DataFrame, in_any_order: bool) -> np.ndarray:
    """The index if it counts the rows, as it still does in a slice of a table."""
    index = table.index
    counts_rows = index.dtype.kind in "iu" and index.is_unique
    if counts_rows and (in_any_order or index.is_monotonic_increasing):
        return index.to_numpy(float)
    return np.arange(len(table), dtype=float)


def _intervals(places: np.ndarray, batches: np.ndarray) -> np.ndarray:
    return pd.Series(places).groupby(batches).diff().dropna().to_numpy()


def _rises(places: np.ndarray, batches: np.ndarray) -> bool:
    intervals = _intervals(places, batches)
    if not len(intervals) or intervals.min() < 0:
        return False
    return bool((intervals > 0).mean() >= ONE_WAY_SHARE)


def _counters(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that are named like elapsed time, and such an index."""
    counters = table[list(filter(is_counter_name, table.columns))]
    name = table.index.name
    if is_counter_name(name) and name not in table and table.index.dtype.kind in "iuf":
        return counters.reset_index()
    return counters


def _counted(table: pd.DataFrame, name: Any) -> np.ndarray:
    if name == table.index.name and name not in table:
        return counts(table.index.to_series())
    return counts(table[find_column(table, name)])


def _rising_counter(table: pd.DataFrame, batches: np.ndarray) -> Any:
    for name, column in _counters(table).items():
        if _rises(counts(column), batches):
            return name
    return None


def _step(places: np.ndarray, batches: np.ndarray) -> float:
    intervals = _intervals(places, batches)
    return float(np.median(intervals[intervals > 0])) if intervals.any() else 1.0


@dataclass
class Age:
    """A counter that starts again with each batch, and so shows its absent rows."""

    column: Any
    start: float
    step: float

    @classmethod
    def find(cls, table: pd.DataFrame, batches: np.ndarray) -> Self | None:
        for name, column in _counters(table).items():
            ages = counts(column)
            if _rises(ages, batches):
                starts = pd.Series(ages).groupby(batches).min()
                age = cls(name, float(starts.median()), _step(ages, batches))
                on_time = abs(starts - age.start) < LEEWAY * age.step
                if on_time.mean() > 0.5:
                    return age
        return None

    def steps(self, table: pd.DataFrame) -> np.ndarray:
        """How many steps each row comes after the start. NaN if it does not say."""
        with suppress(InputError):
            ages = _counted(table, self.column)
            return ((ages - self.start) / self.step).clip(0).round()
        return np.full(len(table), np.nan)


@dataclass
class Clock:
    """A row's place is its time in seconds, or else a counter, or else its number.

    Attributes:
        timed: Whether places are times.
        counter: The column that holds the places, if one does.
        step: The usual interval between the rows of a run.
        usual: The bounds of an interval that is one step.
        grid: The fields of a `Grid`, if nights or weekends are no steps.
        zone: The name of the times' zone, if they have one.
        zoned: Whether they have one. A sensor of format 3 does not know.
        numbered: Whether places are row numbers, and those were in order in `fit`.
    """

    timed: bool = False
    counter: Any = None
    step: float = 1
    usual: tuple[float, float] = (0, 1 + LEEWAY)
    grid: dict[str, Any] | None = None
    zone: str | None = None
    zoned: bool | None = None
    numbered: bool = False

    @classmethod
    def fit(cls, table: pd.DataFrame, batches: np.ndarray) -> Self:
        """Learn from a table whose rows are oldest first."""
        times = times_of(table)
        timed = times is not None and _rises(seconds(times), batches)
        clock = cls(timed, None if timed else _rising_counter(table, batches))
        if timed:
            clock.zoned = _has_zone(times)
        elif clock.counter is None:
            clock.numbered = table.index.is_monotonic_increasing
        places = clock.places(table)
        clock.step = step = _step(places, batches)
        intervals = _intervals(places, batches)
        if not len(intervals):  # each batch is one row
            return clock
        regular = (abs(intervals - step) < LEEWAY * step).mean() >= _REGULAR_SHARE
        if regular and (timed or clock.counter is not None):
            clock.usual = ((1 - LEEWAY) * step, (1 + LEEWAY) * step)
        else:  # any interval will do that is no longer than those it learns from
            clock.usual = (0, float(intervals.max()) + LEEWAY * step)
        if timed and isinstance(times, pd.DatetimeIndex):
            grid = Grid.of(pd.DataFrame(index=times.dropna()))
            clock.zone = grid.zone
            if (grid.weekdays or grid.closing) and np.isclose(grid.seconds or 0, step):
                clock.usual = ((1 - LEEWAY) * step, (1 + LEEWAY) * step)
                clock.grid = asdict(grid)
        return clock

    def places(self, table: pd.DataFrame) -> np.ndarray:
        if self.counter is not None:
            return _counted(table, self.counter)
        if not self.timed:
            return _row_numbers(table, self.numbered)
        times = times_of(table)
        if times is None:
            raise InputError(
                "The rows have no times: the sensor needs them to find its earlier "
                "rows, so give them as the index or with time= (--time)."
            )
        if self.zoned not in (None, _has_zone(times)):
            raise InputError(
                f"The zone of these rows is {getattr(times, 'tz', None)}, and that of "
                f"the sensor's is {self.zone}: give both a zone, or neither."
            )
        return seconds(times)

    def as_index(self, moments: pd.Index) -> pd.Index:
        """Moments as times or, if rows have none, as their turns."""
        if not self.timed:
            return moments.astype(int)
        times = pd.to_datetime(moments.astype(float), unit="s", utc=bool(self.zone))
        return times.tz_convert(self.zone) if self.zone else times

    def steps(self, places: np.ndarray) -> np.ndarray:
        """The steps from each of these places to the next: 1 if it is usual."""
        intervals = np.diff(places)
        low, high = self.usual
        usual = (low < intervals) & (intervals < high)
        if self.grid and not usual.all():
            grid = Grid(**self.grid)
            times = pd.to_datetime(places, unit="s", utc=grid.zone is not None)
            with suppress(InputError):  # times off the grid have only their intervals
                _, open_steps = grid.locate(pd.DataFrame(index=times))
                return np.diff(open_steps).astype(float)
        return np.where(usual, 1, intervals / self.step)
