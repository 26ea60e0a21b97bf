"""Repairs that use the past only: a later row never changes an earlier result."""

from collections.abc import Hashable
from typing import TypeVar

import numpy as np
import pandas as pd

from ssa_lib.errors import require_count

Finding = tuple[Hashable, str, int, str]  # an audit's column, finding, count and action
Values = TypeVar("Values", np.ndarray, pd.Series)

# A box plot's fences, set on the 5% and 95% quantiles in place of the quartiles so
# that ordinary peaks stay inside them.
TAILS = (0.05, 0.95)
FENCE = 1.5
MIN_HISTORY = 24  # rows needed before the next is judged: a day of hourly readings


def copied_rows(frame: pd.DataFrame) -> np.ndarray:
    """Which rows repeat an earlier row's index label and all its values."""
    copies = np.zeros(len(frame), bool)
    if frame.index.has_duplicates:
        shared = frame.index.duplicated(keep=False)
        # Numbered columns cannot clash with each other or with the name "time".
        rows = frame[shared].set_axis(range(frame.shape[1]), axis=1)
        copies[shared] = rows.reset_index(names="time").duplicated()
    return copies


def outlying(values: Values, low: Values | float, high: Values | float) -> Values:
    """Which values lie outside `low` to `high` by over `FENCE` times that width."""
    reach = FENCE * (high - low)
    outside = (values < low - reach) | (values > high + reach)
    return (reach > 0) & outside


def fill_short_gaps(frame: pd.DataFrame, limit: int = 3) -> pd.DataFrame:
    """Carry the last reading forward for up to `limit` rows.

    The start of a long gap is filled too, because at that time nobody knows how long
    the gap will be.
    """
    require_count("limit", limit, least=0)
    return frame.ffill(limit=limit) if limit else frame.copy()


def repair_outliers(frame: pd.DataFrame, window: int = 200) -> pd.DataFrame:
    """Replace each value far outside the previous `window` rows by the last sound one.

    The first 24 rows stay.
    """
    require_count("window", window, least=MIN_HISTORY)
    repaired = frame.copy()
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "iuf":
            values = column.astype(float)
            past = values.shift().rolling(window, min_periods=MIN_HISTORY)
            low, high = (past.quantile(tail) for tail in TAILS)
            outliers = outlying(values, low, high)
            last_sound = column.mask(outliers).ffill()
            repaired.isetitem(place, column.mask(outliers, last_sound))
    return repaired
