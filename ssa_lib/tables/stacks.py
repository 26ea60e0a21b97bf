"""Tell several series stacked in one table from one series with a category."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError

SAMPLE_ROWS = 20_000  # enough to show the pattern, and quick in a long table
LISTED_LABELS = 3
_STEPS_A_DAY = {24: "hour", 48: "half hour", 96: "quarter hour"}

# Series at the same times
MIN_SHARED_ROWS = 0.05  # a smaller share is a repeated hour or a corrected reading
MIN_PRESENCE = 0.5  # a series that is there at one time is mostly there at the next

# Series that take turns
MIN_TURNS = 0.2  # of rows bring a new label; a shift or a mode lasts for longer
STEP_TOLERANCE = 0.1  # of the step, for a logger's jitter
CHANCE_REGULARITY = 0.1  # by which two irregular series may differ
LEVEL_FACTOR = 5  # values jump so many times further between series than within one
CALENDAR_DAYS = (1, 7, 365)  # a label that returns so is a shift, weekday or month
_SERIES_NAME = re.compile(
    r"(tag|sensor|meter|station|store|site|device|channel|series|unique|variable"
    r"|parameter|metric|signal|item)[ _]?(id|name|no)?|位号|测点|站点",
    re.I,
)


def require_one_series(frame: pd.DataFrame) -> None:
    """Refuse a table in which a column of labels tells several series apart."""
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    if not isinstance(frame.index, pd.DatetimeIndex):
        return
    rows = frame.loc[frame.index.notna(), ~frame.columns.duplicated()]
    rows = rows.sort_index(kind="stable")
    shared = rows.index.duplicated(keep=False)
    names = []
    if shared.sum() > MIN_SHARED_ROWS * len(rows):
        names = _at_the_same_times(rows[shared].iloc[-SAMPLE_ROWS:])
    names = names or _taking_turns(rows.iloc[-SAMPLE_ROWS:])
    if names:
        raise several_series(rows[names[0]])


def names_series(name: Hashable) -> bool:
    return bool(_SERIES_NAME.fullmatch(str(name).strip()))


def several_series(column: pd.Series) -> InputError:
    """The refusal of the series that this column labels."""
    name = column.name
    labels = column.dropna().drop_duplicates().tolist()
    listed = ", ".join(map(repr, labels[:LISTED_LABELS]))
    if len(labels) > LISTED_LABELS:
        listed += ", ..."
    return InputError(
        f"Column {name!r} labels {len(labels)} series ({listed}): "
        "a forecast or a mean takes one, so choose it with "
        f"read_table's where={{{name!r}: {labels[0]!r}}} "
        f'(--where "{name}={labels[0]}").' + _if_steps(labels)
    )


def _if_steps(labels: list[object]) -> str:
    """Advice for labels that run through the steps of a day."""
    numbers = set(labels)
    for count, name in _STEPS_A_DAY.items():
        if numbers >= set(range(1, count)) and len(numbers) < 2 * count - 1:
            return f" If it numbers the steps of each day, rename it `{name}` instead."
    return ""


def _label_columns(rows: pd.DataFrame) -> dict[Hashable, np.ndarray]:
    """The columns of words or whole numbers that repeat, each numbered from 0."""
    columns = {}
    for name, column in rows.items():
        if column.dtype.kind == "f" and (column % 1 > 0).any():
            continue
        codes, labels = pd.factorize(column)
        if 1 < len(labels) <= column.count() / 2:
            columns[name] = codes
    return columns


def _at_the_same_times(rows: pd.DataFrame) -> list[Hashable]:
    """The columns that tell rows at one time apart, the steadiest first."""
    steps, times = pd.factorize(rows.index)
    presence = {}
    for name, labels in _label_columns(rows).items():
        # One number for each pair of a label and a time; the next time adds 1.
        pairs = np.unique(labels * (len(times) + 1) + steps)
        labels_a_time = len(pairs) / len(times)
        at_last_time = len(np.unique(labels[steps == steps[-1]]))
        if labels_a_time > 1 + MIN_PRESENCE and len(times) > 1:
            continued = np.isin(pairs + 1, pairs).sum()
            presence[name] = (continued / (len(pairs) - at_last_time), labels_a_time)
    names = sorted(presence, key=presence.__getitem__, reverse=True)
    return [name for name in names if presence[name][0] > MIN_PRESENCE]


def _regularity(intervals: pd.Series) -> float:
    """The share of intervals that are the usual one."""
    ratios = (intervals / intervals.median()).dropna()
    return float((abs(ratios - 1) <= STEP_TOLERANCE).mean())


def _taking_turns(rows: pd.DataFrame) -> list[Hashable]:
    """The columns whose labels alternate, each on a clock and a level of its own."""
    label_columns = _label_columns(rows)
    readings = rows.drop(columns=list(label_columns)).select_dtypes("number")
    readings = readings.loc[:, readings.nunique() > 1].astype(float)
    times = pd.Series(rows.index)
    names = []
    for name, labels in label_columns.items():
        if (np.diff(labels) != 0).mean() < MIN_TURNS:
            continue
        own = [_has_own_clock(times, labels), _has_own_level(readings, labels)]
        # Whole numbers under a name such as "signal" may be readings.
        named = names_series(name) and (rows[name].dtype.kind == "O" or any(own))
        if named or all(own):
            names.append(name)
    return names


def _has_own_clock(times: pd.Series, labels: np.ndarray) -> bool:
    """Whether each label's rows are as regular as all, and not by the calendar."""
    intervals = times.groupby(labels).diff()
    steps = intervals.groupby(labels).transform("median")
    days = steps.median() / pd.Timedelta(days=1)
    if np.isclose(days, CALENDAR_DAYS, rtol=STEP_TOLERANCE).any():
        return False
    own = _regularity(intervals / steps)
    return own > _regularity(times.diff()) - CHANCE_REGULARITY


def _has_own_level(readings: pd.DataFrame, labels: np.ndarray) -> bool:
    between = readings.diff().abs().mean()
    within = readings.groupby(labels).diff().abs().mean()
    return not readings.empty and bool((between > LEVEL_FACTOR * within).all())
