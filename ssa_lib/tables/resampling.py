"""Readings as their means over a longer step."""

import re

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.angles import is_angle, mean_angles
from ssa_lib.tables.columns import holds_text, number_column, split_numbers
from ssa_lib.tables.grid import DAYS_A_MONTH, SECONDS_A_DAY, Grid, conflicts, most_steps
from ssa_lib.tables.repairs import Finding
from ssa_lib.tables.stacks import names_series, require_one_series, several_series

_MONTH = DAYS_A_MONTH * SECONDS_A_DAY
# How a unit may be written, pandas' name for it, and its seconds. A lone "m" may be a
# minute or a month, so it is neither.
_UNITS = [
    ("(?-i:ms)", "ms", 0.001),
    ("s|sec(ond)?s?", "s", 1),
    ("t|min(ute)?s?", "min", 60),
    ("h|hrs?|hours?", "h", 3600),
    ("d|days?", "D", SECONDS_A_DAY),
    ("w|weeks?", "W-MON", 7 * SECONDS_A_DAY),
    ("(?-i:M[SE]?)|mo|months?", "MS", _MONTH),
    ("q[se]?|quarters?", "QS", 3 * _MONTH),
    ("y[se]?|years?", "YS", 12 * _MONTH),
]
_CLOCK_UNITS = ("ms", "s", "min", "h")  # whose length no calendar changes
SAME_STEP = 0.9  # of the file's step: a drifting clock makes that a little long
FINER = 1.5  # readings a step: with fewer, the file is already at that step
LONE_READING = "one reading of a step that has several"  # a finding of the audit
_LABEL_NAME = re.compile(r"(?<![a-z])(batch|lot|run|id|code)(?![a-z])|批|编号", re.I)


def _parse(step: object) -> tuple[pd.DateOffset, float]:
    """The step as pandas' offset, and its usual length in seconds."""
    for spellings, unit, seconds in _UNITS:
        found = re.fullmatch(rf"([1-9]\d{{0,3}})? ?({spellings})", str(step), re.I)
        if found:
            count = int(found[1] or 1)
            return pd.tseries.frequencies.to_offset(f"{count}{unit}"), count * seconds
    raise InputError(
        f"step={step!r} (--step) is not a length of time: give a whole number and "
        "a unit, such as '15min', '1h', '1d', '1w' or '1month'."
    )


def _is_label(column: pd.Series) -> bool:
    if column.dtype.kind in "iuf":
        whole = (column.dropna() % 1 == 0).all()
        return bool(_LABEL_NAME.search(str(column.name)) and whole)
    # Numbers with a stray word among them are readings, which `_means` refuses.
    _, words = split_numbers(column)
    if len(words):
        return len(words) >= column.count() / 2
    return holds_text(column)  # such as 01; and not True or False


def _refuse_stacks(frame: pd.DataFrame, labels: list[str], steps: pd.Grouper) -> None:
    """Refuse to average stacked series. A few readings may share a time by chance."""
    require_one_series(frame)
    for name in filter(names_series, labels):
        # A tag that is seldom read takes few turns, but still enters the means.
        tags = frame[name].groupby(steps).nunique()
        if tags[tags > 0].median() > 1:
            raise several_series(frame[name])
    stacked = frame.index.duplicated(keep=False).mean() > 0.5
    clashes = conflicts(frame[labels])
    if stacked and not len(clashes):
        clashes = conflicts(frame)
    if len(clashes):
        raise InputError(
            f"The time {clashes.index[0]} has rows that differ in {clashes.iloc[0]!r}: "
            "step= (--step) averages one series, so choose it with where= (--where); "
            "if the clocks went back, give timezone= (--timezone)."
        )


def _means(frame: pd.DataFrame, labels: list[str], steps: pd.Grouper) -> pd.DataFrame:
    """A row for each step that has any. A label is the first of its step."""
    columns = {}
    for name, column in frame.items():
        if name in labels:
            columns[name] = column.groupby(steps).first()
        elif is_angle(column):
            columns[name] = mean_angles(column, steps)
        else:
            numbers = pd.Series(number_column(frame, name), frame.index)
            columns[name] = numbers.groupby(steps).mean()
    sizes = frame.groupby(steps).size()
    means = pd.DataFrame(columns, sizes.index)[sizes > 0]
    return means.astype(frame.dtypes[labels])


def _starts_late(first: pd.Timestamp, start: pd.Timestamp, grid: Grid) -> bool:
    """Whether a reading was due between a step's start and its first reading."""
    interval = pd.Timedelta(seconds=round(grid.seconds or 0, 6))
    due = grid.after(start - 2 * interval, 3)
    return bool(((due >= start) & (due < first - interval / 2)).any())


def _ends_early(
    last: pd.Timestamp, starts: pd.DatetimeIndex, offset: pd.DateOffset, grid: Grid
) -> bool:
    """Whether another reading is due in the step that holds this one."""
    # Not `start + offset`: in pandas 2 that adds 24 hours for any day.
    _, next_start = pd.date_range(starts.asof(last), periods=2, freq=offset)
    return bool(grid.after(last, 1)[0] < next_start)


def _whole_steps(
    means: pd.DataFrame, frame: pd.DataFrame, offset: pd.DateOffset, grid: Grid
) -> pd.DataFrame:
    """Without the first or the last step, if the file covers only a part of it."""
    starts = means.index
    for name, column in frame.items():
        # A target ends above the rows that hold the coming values of other columns.
        last = column.last_valid_index()
        if last is None or last == frame.index[-1]:
            continue
        read_at_most_rows = column[:last].notna().mean() > 0.5
        if read_at_most_rows and _ends_early(last, starts, offset, grid):
            means[name] = means[name].mask(starts == starts.asof(last))
    if _starts_late(frame.index[0], starts[0], grid):
        means = means.iloc[1:]
    if _ends_early(frame.index[-1], starts, offset, grid):
        means = means.iloc[:-1]
    return means


def _own_grid(frame: pd.DataFrame, step: str, seconds: float) -> Grid:
    """The file's steps, which must suit `step`."""
    grid = Grid.of(frame)
    if seconds < SAME_STEP * (grid.seconds or 0):
        raise InputError(
            f"step={step!r} (--step) is shorter than the file's step of {grid}: "
            "means cannot add readings, so give a longer step or none."
        )
    first, last = frame.index[[0, -1]]
    if (last - first).total_seconds() / seconds > most_steps(len(frame)):
        raise InputError(
            f"From {first} to {last} is too far for step={step!r} (--step): "
            "correct a mistyped year, or give a longer step."
        )
    return grid


def resample(
    frame: pd.DataFrame, step: str | None, repairs: list[Finding]
) -> pd.DataFrame:
    """The means of each step, stamped with its start. Weeks start on Monday."""
    if step is None:
        return frame
    offset, seconds = _parse(step)
    if not isinstance(frame.index, pd.DatetimeIndex):
        raise InputError(
            f"step={step!r} (--step) needs times, and there are none: "
            "name their column with time= (--time), or leave out step=."
        )
    frame = frame.sort_index(kind="stable")
    labels = [name for name in frame.columns if _is_label(frame[name])]
    # Counted from the epoch, the steps of one file meet those of the next.
    origin = "epoch" if offset.rule_code in _CLOCK_UNITS else "start_day"
    steps = pd.Grouper(freq=offset, closed="left", label="left", origin=origin)
    several_times = frame.index[0] < frame.index[-1]
    grid = _own_grid(frame, step, seconds) if several_times else None
    _refuse_stacks(frame, labels, steps)

    means = _means(frame, labels, steps)
    whole = _whole_steps(means, frame, offset, grid) if grid else means
    if not len(whole):
        raise InputError(
            f"The rows from {frame.index[0]} to {frame.index[-1]} fill no whole "
            f"step={step!r} (--step): add rows, or give a shorter step."
        )
    time = frame.index.name
    repairs.append((time, "rows", len(frame), f"averaged over steps of {step}"))
    if len(whole) < len(means):
        finding = "incomplete first or last steps"
        repairs.append((time, finding, len(means) - len(whole), "left out"))
    return whole
