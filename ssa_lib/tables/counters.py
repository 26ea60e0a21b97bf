"""Columns that count time without a calendar, such as elapsed hours or a batch's age.

They stay ordinary columns, but they show which way the rows run.
"""

import re

import numpy as np
import pandas as pd

# A counter starts again with each batch or day, so not all of its moves go one way.
ONE_WAY_SHARE = 0.75
MIN_MOVES = 2  # a single fall may be the start of the next batch
_JITTER = 0.25  # of a step

_UNIT = r"(?:ms|s|sec(?:ond)?s?|min(?:ute)?s?|h|hrs?|hours?|d|days?|weeks?|months?)"
_COUNTER_NAME = re.compile(
    r"(?:(?:elapsed|batch|run|clock|culture|process|decimal)[ _]?)?"
    r"(?:t|time(?:[ _]?(?:stamp|step))?|elapsed|age|step|cycle|period|date|year"
    r"|seconds?|minutes?|hours?|days?|weeks?|months?|zeit|时间|时刻|天数|小时)"
    rf"(?:[ _]elapsed)?(?:[ _/]*[(\[]?{_UNIT}[)\]]?)?",
    re.I,
)
# 13:30, 100:15:00, or with a count of days: 2-13:30 and 2 days 13:30:00
DURATION = re.compile(r"(?:(\d+)(?:-| days?,? ))?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?")
_SECONDS_A_FIELD = [86_400, 3600, 60, 1]


def is_counter_name(name: object) -> bool:
    return bool(_COUNTER_NAME.fullmatch(str(name)))


def counts(column: pd.Series) -> np.ndarray:
    """A counter as floats. Durations count in seconds, and other text is NaN."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    fields = column.astype(str).str.extract(f"^{DURATION.pattern}$").astype(float)
    seconds = fields.fillna(0).to_numpy() @ _SECONDS_A_FIELD
    return np.where(fields.isna().all(axis=1), np.nan, seconds)


def moves(column: pd.Series) -> np.ndarray:
    """The changes from row to row that are not 0."""
    values = counts(column)
    changes = np.diff(values[~np.isnan(values)])
    return changes[changes != 0]


def direction(changes: np.ndarray) -> int:
    """1 if these moves go forwards, -1 if they go backwards, and 0 if neither."""
    if len(changes) >= MIN_MOVES:
        for sign in (1, -1):
            if (np.sign(changes) == sign).mean() >= ONE_WAY_SHARE:
                return sign
    return 0


def counted_rows(frame: pd.DataFrame) -> np.ndarray | None:
    """Each row's number, if a counter rises by whole steps and has skipped some."""
    for name, column in frame.items():
        changes = np.diff(counts(column)) if is_counter_name(name) else np.empty(0)
        if len(changes) < MIN_MOVES or not (changes > 0).all():
            continue
        steps = changes / np.median(changes)
        whole = steps.round()
        is_regular = whole.min() == 1 and np.abs(steps - whole).max() < _JITTER
        if is_regular and whole.max() > 1:
            return np.append(0, whole.cumsum()).astype(int)
    return None


def falling_counter(frame: pd.DataFrame) -> str | None:
    """The counter that shows these rows to be newest first, if none says otherwise."""
    falling = []
    for name, column in frame.items():
        way = direction(moves(column)) if is_counter_name(name) else 0
        if way > 0:
            return None
        if way < 0:
            falling.append(str(name))
    return falling[0] if falling else None
