"""The regular steps of a series, so that a gap is never mistaken for two adjacent rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError

SECOND = 1_000_000  # times are whole microseconds
DAY = 86_400 * SECOND
MAX_STEPS = 1_000_000  # or ten times the rows, if that is more
_ROUND_STEPS = np.outer(
    [SECOND / 1000, SECOND / 10, SECOND, 60 * SECOND, DAY / 24, DAY],
    [1, 2, 3, 5, 6, 7, 10, 15, 30],
)


def _times(frame: pd.DataFrame) -> pd.DatetimeIndex | None:
    index = (
        frame.index.to_timestamp()
        if isinstance(frame.index, pd.PeriodIndex)
        else frame.index
    )
    if not isinstance(index, pd.DatetimeIndex):
        return None
    if index.hasnans:
        raise InputError(
            f"Row {index.isna().argmax() + 1} has no time: every row needs one, so fill or remove it."
        )
    return index


def _ticks(times: pd.DatetimeIndex, wall: bool) -> np.ndarray:
    return (times.tz_localize(None) if wall and times.tz else times).as_unit("us").asi8


def _typical(values: np.ndarray, share: float = 0.5) -> int:
    return int(np.quantile(values, share, method="lower"))


def _tolerance(step: int) -> float:
    return step / 4 if step >= DAY else max(step / 10, min(0.4 * step, 10 * SECOND))


@dataclass
class Grid:
    """Steps of fixed length, steps of whole months, or rows. `Grid.of` finds which."""

    seconds: float | None = None  # the typical step; None when rows are steps
    step: int = 1  # in microseconds, months or row labels
    origin: int = 0  # one time on the grid
    day: int = 0  # for steps of months, the day of the month; 31 is its last
    weekdays: list[int] | None = (
        None  # the days with readings (Monday is 0), unless all have them
    )
    zone: str | None = None
    wall: bool = (
        True  # whether steps follow the local clock through a daylight-saving change
    )

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """Find the step from the index alone."""
        times = _times(frame)
        if times is None:
            strides = np.unique(
                np.diff(frame.index) if frame.index.dtype.kind == "i" else []
            )
            return cls(
                step=int(strides[0]) if len(strides) == 1 and strides[0] > 0 else 1
            )
        times = (
            times
            if times.is_monotonic_increasing and times.is_unique
            else times.unique().sort_values()
        )
        if len(times) < 2:
            raise InputError(
                f"The table has {len(times)} distinct times: a step needs at least 2, so add more rows."
            )
        zone = times.tz and str(times.tz)
        daily = times[1] - times[0] > pd.Timedelta(hours=22)
        sample = times[:: len(times) // 20_000 + 1]
        grids = [
            grid
            for wall in ([daily, not daily] if zone else [True])
            for grid in cls._guesses(times, zone, wall)
        ]

        def misfit(grid: Self) -> tuple[int, bool]:
            errors = grid._place(sample)[1]
            return (errors > 1).sum(), bool(errors.any())

        return min(grids, key=misfit)._with_weekdays(times)

    @classmethod
    def _guesses(
        cls, times: pd.DatetimeIndex, zone: str | None, wall: bool
    ) -> list[Self]:
        """Grids that these times might follow, the likeliest first."""
        ticks = _ticks(times, wall)
        gaps = np.abs(np.diff(ticks)).clip(1)
        usual, short = _typical(gaps), _typical(gaps, 0.1)
        grids = []
        if short >= 26 * DAY:
            months = round(short / DAY / 30.44)
            day = 31 if times.is_month_end.mean() > 0.5 else _typical(times.day)
            month = (
                ticks[len(ticks) // 2]
                .astype("M8[us]")
                .astype("M8[M]")
                .astype("M8[us]")
                .astype(np.int64)
            )
            grid = cls(
                months * 30.436875 * 86_400,
                months,
                int(month) + _typical(ticks % DAY),
                day,
                None,
                zone,
            )
            grids += [grid, replace(grid, weekdays=[0, 1, 2, 3, 4])]
        steps = [usual]
        if (
            gaps != usual
        ).any():  # gaps, stamps that jitter around a round step, or a clock that drifts
            mean = gaps.sum() / np.rint(gaps / usual).sum()
            steps = [
                int(_ROUND_STEPS.flat[np.abs(np.log(_ROUND_STEPS / usual)).argmin()]),
                usual,
                short,
                round(mean),
            ]
        for step in dict.fromkeys(steps):
            middle = int(ticks[len(ticks) // 2])
            offsets = (
                ticks[:: len(ticks) // 2000 + 1] - middle + step // 2
            ) % step - step // 2
            origin = middle + _typical(offsets)
            if (
                offsets != _typical(offsets)
            ).mean() > 0.4:  # no one stamp is right, so prefer a round time
                rounded = round(origin / min(step, DAY)) * min(step, DAY)
                origin = (
                    rounded if abs(rounded - origin) < _tolerance(step) / 2 else origin
                )
            grids.append(cls(step / SECOND, step, origin, 0, None, zone, wall))
        return grids

    def _with_weekdays(self, times: pd.DatetimeIndex) -> Self:
        """This grid without the days of the week that hardly ever have a reading. `align` keeps those that do."""
        if self.day or DAY % self.step:
            return self
        days = _ticks(times, True) // DAY
        counts = np.bincount((days[np.append(True, days[1:] != days[:-1])] + 3) % 7)
        seen = np.flatnonzero(counts > counts.max() / 10).tolist()
        enough = days[-1] - days[0] >= (7 if seen == [0, 1, 2, 3, 4] else 28)
        return replace(self, weekdays=seen) if enough and 4 <= len(seen) < 7 else self

    def _at(self, positions: np.ndarray) -> np.ndarray:
        """The ticks of these steps from the origin."""
        if not self.day:
            return self.origin + positions * self.step
        months = (
            np.datetime64(self.origin, "us").astype("M8[M]") + positions * self.step
        )
        days = (
            np.minimum(months.astype("M8[D]") + self.day, (months + 1).astype("M8[D]"))
            - 1
        )
        if self.weekdays:
            days = np.busday_offset(days, 0, "modifiedfollowing")
        return days.astype(np.int64) * DAY + self.origin % DAY

    def _place(self, times: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
        """The nearest step to each time, and the distance from it as a share of what is tolerated."""
        ticks = _ticks(times, self.wall)
        if self.day:
            positions = np.rint(
                (ticks - self._at(np.zeros(1, int))) / SECOND / self.seconds
            ).astype(np.int64)
        else:
            positions = (ticks - self.origin + self.step // 2) // self.step
        return positions, np.abs(ticks - self._at(positions)) / (
            7 * DAY if self.day else _tolerance(self.step)
        )

    def _labels(
        self, positions: np.ndarray, like: pd.DatetimeIndex
    ) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """The times of these steps, and which of them fall on a day with readings."""
        labels = pd.DatetimeIndex(self._at(positions).view("M8[us]"), name=like.name)
        if like.tz and self.wall:
            labels = labels.tz_localize(
                like.tz,
                ambiguous=np.ones(len(labels), bool),
                nonexistent="shift_forward",
            )
        elif like.tz:
            labels = labels.tz_localize("UTC").tz_convert(like.tz)
        labels = (
            labels
            if self.step % SECOND and like.unit != "ns" and not self.day
            else labels.as_unit(like.unit)
        )
        return labels, labels.day_of_week.isin(
            self.weekdays
        ) if self.weekdays else np.ones(len(labels), bool)

    def _in_zone(self, times: pd.DatetimeIndex | None) -> pd.DatetimeIndex:
        if times is None or not len(times):
            raise InputError(
                "The table has no times: the steps are in time, so name its column with time= (--time)."
            )
        if (times.tz is None) != (self.zone is None):
            raise InputError(
                f"The times have time zone {times.tz}, but the steps have {self.zone}: "
                "both or neither must have one, so write the times alike or give timezone= (--timezone)."
            )
        return (
            times if self.zone in (None, str(times.tz)) else times.tz_convert(self.zone)
        )

    def locate(self, frame: pd.DataFrame) -> tuple[pd.DatetimeIndex, np.ndarray]:
        """Every step from the first time to the last, and the number of the step that each row belongs to."""
        times = self._in_zone(_times(frame))
        positions, errors = self._place(times)
        if errors.max() > 1:
            raise InputError(
                f"The time {times[(errors > 1).argmax()]} lies between steps of {self}: "
                "readings must be evenly spaced, so correct or remove that row, or resample the table."
            )
        order = np.argsort(positions, kind="stable")
        first, last = positions[order[[0, -1]]]
        gaps = np.diff(positions[order], prepend=first)
        widest = int(gaps.argmax())
        beyond = min(widest, len(times) - widest)
        stray = beyond <= 3 and gaps[widest] > max(
            100, 30 * 86_400 / (self.seconds or 1)
        )
        if stray or last - first > max(MAX_STEPS, 10 * len(times)):
            raise InputError(
                f"The time {times[order[widest - (beyond == widest)]]} is {gaps[widest]:,} steps from the other rows: "
                "that is too far for one series, so correct its year or remove the rows beyond the gap."
            )
        labels, used = self._labels(np.arange(first, last + 1), times)
        used[positions - first] = True
        return labels[used], (used.cumsum() - 1)[positions - first]

    def align(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with one row a step, in order, and empty rows in the gaps."""
        if self.seconds is None:
            index = frame.index
            counted = (
                index.dtype.kind in "iu"
                and index.is_monotonic_increasing
                and index.is_unique
            )
            return frame.copy() if counted else frame.reset_index(drop=True)
        labels, steps = self.locate(frame)
        rows = frame.set_axis(steps)
        if rows.index.has_duplicates:
            clashes = conflicts(rows)
            if len(clashes):
                raise InputError(
                    f"The time {labels[clashes.index[0]]} has different readings of {clashes.iloc[0]!r}: a series has "
                    "one row a time, so keep one row or one site; if the clocks went back, give timezone= (--timezone)."
                )
            rows = rows.groupby(level=0).first()
        return rows.reindex(range(len(labels))).set_axis(labels)

    def after(self, last_label: Any, n: int) -> pd.Index:
        """The labels of the `n` steps that follow `last_label`."""
        if self.seconds is None:
            return pd.RangeIndex(
                last_label + self.step, last_label + (n + 1) * self.step, self.step
            )
        last = self._in_zone(pd.DatetimeIndex([last_label]))
        reach = 2 * n + 3 * DAY // self.step if self.weekdays and not self.day else n
        labels, used = self._labels(
            self._place(last)[0] + np.arange(1, reach + 4), last
        )
        return labels[used][:n]

    def __str__(self) -> str:
        if self.seconds is None:
            return "1 row"
        units = [(DAY, "day"), (DAY // 24, "hour"), (60 * SECOND, "minute")]
        size, unit = (
            (1, "month")
            if self.day
            else next((u for u in units if self.step % u[0] == 0), (SECOND, "second"))
        )
        return f"{self.step / size:g} {unit}{'s' * (self.step != size)}{' on working days' * bool(self.weekdays)}"


def conflicts(frame: pd.DataFrame) -> pd.Series:
    """For each index label whose rows disagree, the first column in which they do."""
    differs = frame[frame.index.duplicated(keep=False)].groupby(level=0).nunique() > 1
    differs = differs[differs.any(axis=1)]
    return pd.Series(
        differs.columns[differs.to_numpy().argmax(axis=1)] if len(differs) else [],
        differs.index,
        object,
    )
