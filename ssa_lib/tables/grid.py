"""The regular steps of a series, so that a gap is never taken for adjacent rows."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.opening import (
    DAY,
    MONDAY_TO_FRIDAY,
    SECOND,
    closing_times,
    is_open,
    open_weekdays,
)
from ssa_lib.tables.zones import zone_name

# Times are counted in ticks: whole microseconds since 1 January 1970.
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
SECONDS_A_DAY = DAY // SECOND
DAYS_A_MONTH = 30.436875  # the mean of the Gregorian calendar
MONTH_END = 31

# Finding the step
SHORTEST_DAY = 22 * HOUR  # a day has 23 hours when the clocks go forward
SHORTEST_MONTH = 26 * DAY  # February, less a weekend
STEPS_A_MONTH = range(2, 7)  # on fixed days: from twice a month to every five days
SHORT_QUANTILE = 0.1  # an interval this short is one step, even if most rows are absent
JITTER_SHARE = 0.4  # with more times off the usual offset, no one of them is right
FIT_SAMPLE = 20_000  # times on which each guess is tried; more would only be slower
ORIGIN_SAMPLE = 2000  # times from which the origin is found
_ROUND_STEPS = np.outer(
    [SECOND / 1000, SECOND / 10, SECOND, MINUTE, HOUR, DAY],
    [1, 2, 3, 5, 6, 7, 10, 15, 30],
).ravel()

# Refusing a mistyped time, which would fill the memory with empty steps
MAX_STEPS = 1_000_000
MAX_STEPS_A_ROW = 10  # the limit instead, if that allows more
STRAY_ROWS = 3  # so few rows are strays if they lie beyond a gap of both these sizes
STRAY_STEPS = 100
STRAY_SECONDS = 30 * SECONDS_A_DAY

MONTH_TOLERANCE = 7 * DAY  # weekends and holidays move a monthly reading


def _times(frame: pd.DataFrame) -> pd.DatetimeIndex | None:
    index = frame.index
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        return None
    if index.hasnans:
        raise InputError(
            f"Row {index.isna().argmax() + 1} has no time: "
            "every row needs one, so fill or remove it."
        )
    return index


def _in_order(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    if times.is_monotonic_increasing and times.is_unique:
        return times
    return times.unique().sort_values()


def _ticks(times: pd.DatetimeIndex, wall: bool) -> np.ndarray:
    """The times in microseconds, by the local clock if `wall` and otherwise in UTC."""
    if wall and times.tz:
        times = times.tz_localize(None)
    return times.as_unit("us").asi8


def _typical(values: np.ndarray, share: float = 0.5) -> int:
    """The median, or another quantile, as one of the values themselves."""
    return int(np.quantile(values, share, method="lower"))


def _tolerance(step: int) -> float:
    """How far a time may lie from its step, in ticks."""
    if step >= DAY:
        return step / 4
    # A logger may be seconds late, but must stay clear of halfway to the next step.
    lateness = min(10 * SECOND, 0.4 * step)
    return max(step / 10, lateness)


def most_steps(rows: int) -> int:
    """How many steps so many rows may span."""
    return max(MAX_STEPS, MAX_STEPS_A_ROW * rows)


def _is_blank(frame: pd.DataFrame) -> np.ndarray:
    blank = np.full(len(frame), bool(frame.shape[1]))
    for _, column in frame.items():
        if blank.any():  # a column or two usually settle every row
            blank[blank] = pd.isna(column.array[blank])
    return blank


def _counts_down(index: pd.Index) -> bool:
    """Whether this is a column such as the year, made the index, and newest first."""
    counts = index.name is not None and index.dtype.kind in "iuf"
    return counts and index.is_monotonic_decreasing and index.is_unique


def _row_step(index: pd.Index) -> int:
    """The step of whole labels that rise evenly, such as every fifth year; or 1."""
    if index.dtype.kind == "i":
        strides = np.unique(np.diff(index[::-1] if _counts_down(index) else index))
        if len(strides) == 1 and strides[0] > 0:
            return int(strides[0])
    return 1


def _likely_steps(intervals: np.ndarray, usual: int, short: int) -> list[int]:
    """The fixed steps that might give these intervals, the likeliest first."""
    if (intervals == usual).all():
        return [usual]
    # Times may jitter around a round step, have gaps, or come from a drifting clock.
    nearest_round = _ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / usual)).argmin()]
    steps = [int(nearest_round), usual, short]
    if usual < SHORTEST_DAY:  # dates follow a calendar, which does not drift
        steps.append(round(intervals.sum() / np.rint(intervals / usual).sum()))
    return list(dict.fromkeys(steps))


def _origin(ticks: np.ndarray, step: int) -> int:
    """A time near the middle, from which whole steps best meet the others."""
    middle = int(ticks[len(ticks) // 2])
    sample = ticks[:: len(ticks) // ORIGIN_SAMPLE + 1]
    half = step // 2
    offsets = (sample - middle + half) % step - half
    usual_offset = _typical(offsets)
    origin = middle + usual_offset
    if (offsets != usual_offset).mean() > JITTER_SHARE:
        unit = min(step, DAY)
        round_time = round(origin / unit) * unit
        if abs(round_time - origin) < _tolerance(step) / 2:
            return round_time
    return origin


@dataclass
class Grid:
    """Steps of fixed length, days of the month, or rows. `Grid.of` finds which.

    Attributes:
        seconds: The typical step; None when rows are steps.
        step: In microseconds, months or row labels.
        origin: One time on the grid.
        day: For steps of months, the day of the month; 31 is its last. Otherwise 0.
        weekdays: The days with readings (Monday is 0), unless all have them.
        zone: The time zone, if the times have one.
        wall: Whether steps follow the local clock through a daylight-saving change.
        later_days: For several steps a month, their days after `day`.
        closing: The times of the week at which readings stop and start again, in
            turn, in microseconds since Monday 00:00; unless all hours have them.
    """

    seconds: float | None = None
    step: int = 1
    origin: int = 0
    day: int = 0
    weekdays: list[int] | None = None
    zone: str | None = None
    wall: bool = True
    later_days: list[int] | None = None
    closing: list[int] | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """Find the step from the index, and the open hours from the filled rows."""
        times = _times(frame)
        if times is None:
            return cls(step=_row_step(frame.index))
        blank = _is_blank(frame)
        filled = _in_order(times[~blank]) if blank.any() else None
        times = _in_order(times)
        if len(times) < 2:
            raise InputError(
                f"The table has {len(times)} distinct times: "
                "a step needs at least 2, so add more rows."
            )
        if times.tz:
            # Days usually follow the local clock, as do steps of several hours that
            # start at its midnight. Shorter steps do not.
            step = _typical(np.diff(_ticks(times, wall=False)))
            from_midnight = not (_ticks(times[:1], wall=True) % DAY % step).any()
            local = step > SHORTEST_DAY or (step > HOUR and from_midnight)
            zone = zone_name(times.tz)
            times = times.tz_convert(zone)
            grids = cls._guesses(times, zone, wall=bool(local))
            grids += cls._guesses(times, zone, wall=not local)
        else:
            grids = cls._guesses(times, zone=None, wall=True)
        sample = times[:: len(times) // FIT_SAMPLE + 1]
        best = min(grids, key=lambda grid: grid._misfit(sample))
        return best._with_open_hours(times if filled is None else filled)

    @classmethod
    def _guesses(
        cls, times: pd.DatetimeIndex, zone: str | None, wall: bool
    ) -> list[Self]:
        """Grids that these times might follow, the likeliest first."""
        ticks = _ticks(times, wall)
        intervals = np.abs(np.diff(ticks)).clip(1)
        usual = _typical(intervals)
        short = _typical(intervals, SHORT_QUANTILE)
        grids = []
        if short >= SHORTEST_MONTH:
            months = round(short / DAY / DAYS_A_MONTH)
            monthly = cls._of_months(times, ticks, months, zone)
            grids += [monthly, replace(monthly, weekdays=list(MONDAY_TO_FRIDAY))]
        for step in _likely_steps(intervals, usual, short):
            origin = _origin(ticks, step)
            grids.append(cls(step / SECOND, step, origin, zone=zone, wall=wall))
        steps_a_month = round(DAYS_A_MONTH * DAY / usual)
        if steps_a_month in STEPS_A_MONTH and len(times) >= 2 * steps_a_month:
            monthly = cls._of_months(times, ticks, 1, zone)
            grids.append(monthly._on_usual_days(times, steps_a_month))
        return grids

    @classmethod
    def _of_months(
        cls, times: pd.DatetimeIndex, ticks: np.ndarray, months: int, zone: str | None
    ) -> Self:
        """Steps of so many months, on the usual day and at the usual time of day."""
        mostly_month_ends = times.is_month_end.mean() > 0.5
        middle = ticks[len(ticks) // 2].astype("datetime64[us]")
        month_start = middle.astype("datetime64[M]").astype("datetime64[us]")
        time_of_day = _typical(ticks % DAY)
        return cls(
            seconds=months * DAYS_A_MONTH * SECONDS_A_DAY,
            step=months,
            origin=int(month_start.astype(np.int64)) + time_of_day,
            day=MONTH_END if mostly_month_ends else _typical(times.day),
            zone=zone,
        )

    def _on_usual_days(self, times: pd.DatetimeIndex, count: int) -> Self:
        """This monthly grid with `count` steps a month, such as the 1st and 15th."""
        days = pd.Series(np.where(times.is_month_end, MONTH_END, times.day))
        first, *later = sorted(days.value_counts().index[:count].tolist())
        seconds = DAYS_A_MONTH * SECONDS_A_DAY / (1 + len(later))
        return replace(self, seconds=seconds, day=first, later_days=later)

    def _misfit(self, times: pd.DatetimeIndex) -> tuple[int, bool]:
        """How many times lie between steps, and whether any is off its step at all."""
        _, errors = self._place(times)
        return (errors > 1).sum(), bool(errors.any())

    def _with_open_hours(self, times: pd.DatetimeIndex) -> Self:
        """This grid without the days and hours that hardly ever have a reading.

        `align` keeps the few readings that they do have.
        """
        if self.day or DAY % self.step or len(times) < 2:
            return self
        positions, _ = self._place(times)
        moves = np.diff(positions, prepend=positions[0] - 1)
        if moves.max() <= 1:
            return self
        ticks = _ticks(self._labels(positions[moves > 0], times), wall=True)
        closing = closing_times(ticks, self.step)
        return replace(self, weekdays=open_weekdays(ticks), closing=closing)

    def _is_open(self, labels: pd.DatetimeIndex) -> np.ndarray:
        if not (self.weekdays or self.closing):
            return np.ones(len(labels), bool)
        return is_open(_ticks(labels, wall=True), self.weekdays, self.closing)

    def _at(self, positions: np.ndarray) -> np.ndarray:
        """The ticks of these steps from the origin."""
        if not self.day:
            return self.origin + positions * self.step
        origin_month = np.datetime64(self.origin, "us").astype("datetime64[M]")
        month_days = np.array([self.day, *(self.later_days or [])])
        rounds, places = np.divmod(positions, len(month_days))
        months = origin_month + rounds * self.step
        first_days = months.astype("datetime64[D]")
        last_days = (months + 1).astype("datetime64[D]") - 1
        days = np.minimum(first_days + month_days[places] - 1, last_days)
        if self.weekdays:
            days = np.busday_offset(days, 0, "modifiedfollowing")
        return days.astype(np.int64) * DAY + self.origin % DAY

    def _place(self, times: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
        """The nearest step to each time, and its distance as a share of tolerance."""
        ticks = _ticks(times, self.wall)
        if self.day:
            elapsed = (ticks - self._at(np.zeros(1, int))) / SECOND
            positions = np.rint(elapsed / self.seconds).astype(np.int64)
            tolerance = MONTH_TOLERANCE / (1 + len(self.later_days or []))
        else:
            positions = (ticks - self.origin + self.step // 2) // self.step
            tolerance = _tolerance(self.step)
        return positions, np.abs(ticks - self._at(positions)) / tolerance

    def _labels(
        self, positions: np.ndarray, like: pd.DatetimeIndex
    ) -> pd.DatetimeIndex:
        """The times of these steps."""
        ticks = self._at(positions)
        labels = pd.DatetimeIndex(ticks.view("datetime64[us]"), name=like.name)
        if like.tz and self.wall:
            summer_time = np.ones(len(labels), bool)
            labels = labels.tz_localize(
                like.tz, ambiguous=summer_time, nonexistent="shift_forward"
            )
        elif like.tz:
            labels = labels.tz_localize("UTC").tz_convert(like.tz)
        whole_seconds = self.day or self.step % SECOND == 0
        if whole_seconds or like.unit == "ns":  # otherwise the unit may be too coarse
            labels = labels.as_unit(like.unit)
        return labels

    def _in_zone(self, times: pd.DatetimeIndex | None) -> pd.DatetimeIndex:
        if times is None or not len(times):
            raise InputError(
                "The table has no times: "
                "the steps are in time, so name its column with time= (--time)."
            )
        if (times.tz is None) != (self.zone is None):
            raise InputError(
                f"The times have time zone {times.tz}, but the steps have {self.zone}: "
                "both or neither must have one, "
                "so write the times alike or give timezone= (--timezone)."
            )
        return times.tz_convert(self.zone) if self.zone else times

    def _refuse_strays(self, times: pd.DatetimeIndex, positions: np.ndarray) -> None:
        """Refuse times so far from the others that they are probably mistyped."""
        order = np.argsort(positions, kind="stable")
        in_order = positions[order]
        gaps = np.diff(in_order, prepend=in_order[0])
        widest = int(gaps.argmax())
        rows_before = widest
        rows_after = len(times) - widest
        wide_gap = max(STRAY_STEPS, STRAY_SECONDS / (self.seconds or 1))
        stray = min(rows_before, rows_after) <= STRAY_ROWS and gaps[widest] > wide_gap
        if stray or in_order[-1] - in_order[0] > most_steps(len(times)):
            # Name the time beside the gap, on the side that has fewer rows.
            row = order[widest - 1] if rows_before <= rows_after else order[widest]
            raise InputError(
                f"The time {times[row]} is {gaps[widest]:,} steps from the other rows: "
                "that is too far for one series, "
                "so correct its year or remove the rows beyond the gap."
            )

    def locate(self, frame: pd.DataFrame) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """The open steps from the first time to the last, and each row's number."""
        times = self._in_zone(_times(frame))
        positions, errors = self._place(times)
        if errors.max() > 1:
            raise InputError(
                f"The time {times[(errors > 1).argmax()]} lies between steps of "
                f"{self}: readings must be evenly spaced, "
                "so correct or remove that row, or take means with step= (--step)."
            )
        self._refuse_strays(times, positions)
        first = positions.min()
        labels = self._labels(np.arange(first, positions.max() + 1), times)
        used = self._is_open(labels)
        used[positions - first] = True
        step_numbers = used.cumsum() - 1
        return labels[used], step_numbers[positions - first]

    def align(self, frame: pd.DataFrame, target: Hashable = None) -> pd.DataFrame:
        """The frame with one row a step, in order, and empty rows in the gaps.

        A row in closed hours stays if it has a value: of the `target`, if one is given.
        """
        if self.seconds is None:
            if _counts_down(frame.index):
                frame = frame[::-1]
            index = frame.index
            whole = index.dtype.kind in "iu"
            if whole and index.is_monotonic_increasing and index.is_unique:
                return frame.copy()
            return frame.reset_index(drop=True)
        labels, steps = self.locate(frame)
        kept = self._is_open(labels)
        readings = frame if target is None else frame[[target]]
        kept[steps[~_is_blank(readings)]] = True
        rows = frame.set_axis(steps)
        if rows.index.has_duplicates:
            clashes = conflicts(rows)
            if len(clashes):
                raise InputError(
                    f"The time {labels[clashes.index[0]]} has different readings of "
                    f"{clashes.iloc[0]!r}: a series has one row a time, "
                    "so keep one row or one site; "
                    "if the clocks went back, give timezone= (--timezone)."
                )
            rows = rows.groupby(level=0).first()
        return rows.reindex(np.flatnonzero(kept)).set_axis(labels[kept])

    def after(self, last_label: pd.Timestamp | int, n: int) -> pd.Index:
        """The labels of the `n` open steps that follow `last_label`."""
        if self.seconds is None:
            first = last_label + self.step
            return pd.RangeIndex(first, first + n * self.step, self.step)
        last = self._in_zone(pd.DatetimeIndex([last_label]))
        position, _ = self._place(last)
        count = n
        while True:
            labels = self._labels(position + np.arange(1, count + 1), last)
            labels = labels[self._is_open(labels)]
            if len(labels) >= n:
                return labels[:n]
            count *= 2

    def _unit(self) -> tuple[int, str]:
        """The size and the name of the largest unit in which the step is whole."""
        if self.day:
            return 1, "month"
        for size, name in [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")]:
            if self.step % size == 0:
                return size, name
        return SECOND, "second"

    def __str__(self) -> str:
        if self.seconds is None:
            return "1 row"
        if self.later_days:
            days = ", ".join(map(str, [self.day, *self.later_days]))
            return f"1/{1 + len(self.later_days)} month (days {days})"
        size, unit = self._unit()
        text = f"{self.step / size:g} {unit}"
        if self.step != size:
            text += "s"
        if self.weekdays:
            text += " on working days"
        if self.closing:
            text += " in open hours"
        return text


def conflicts(frame: pd.DataFrame) -> pd.Series:
    """For each index label whose rows disagree, the first column in which they do."""
    shared = frame[frame.index.duplicated(keep=False)]
    differs = shared.groupby(level=0).nunique() > 1
    differs = differs[differs.any(axis=1)]
    if not len(differs):
        return pd.Series([], differs.index, dtype=object)
    first_columns = differs.columns[differs.to_numpy().argmax(axis=1)]
    return pd.Series(first_columns, differs.index, dtype=object)
