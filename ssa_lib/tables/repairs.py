"""Repairs that use the past only: a later row never changes an earlier result."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import require_count

Finding = tuple[
    Any, str, int, str
]  # a row of the audit: column, finding, count, action
TAILS = (0.05, 0.95)


def copied_rows(frame: pd.DataFrame) -> np.ndarray:
    """Which rows repeat an earlier row's index label and all its values."""
    copies = np.zeros(len(frame), bool)
    if frame.index.has_duplicates:
        shared = frame.index.duplicated(keep=False)
        copies[shared] = (
            frame[shared]
            .set_axis(range(frame.shape[1]), axis=1)
            .reset_index(names="time")
            .duplicated()
        )
    return copies


def outlying(values: Any, low: Any, high: Any) -> Any:
    """Which values lie outside the range `low` to `high` by more than 1.5 times its width."""
    reach = 1.5 * (high - low)
    return (reach > 0) & ((values < low - reach) | (values > high + reach))


def fill_short_gaps(frame: pd.DataFrame, limit: int = 3) -> pd.DataFrame:
    """Carry the last reading forward for up to `limit` rows.

    The start of a long gap is filled too, because at that time nobody knows how long the gap will be.
    """
    require_count("limit", limit, least=0)
    return frame.ffill(limit=limit) if limit else frame.copy()


def repair_outliers(frame: pd.DataFrame, window: int = 200) -> pd.DataFrame:
    """Replace each value far outside the previous `window` rows by the last sound one. The first 24 rows stay."""
    require_count("window", window, least=24)
    repaired = frame.copy()
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "iuf":
            past = column.astype(float).shift().rolling(window, min_periods=24)
            spikes = outlying(
                column.astype(float), *(past.quantile(tail) for tail in TAILS)
            )
            repaired.isetitem(place, column.mask(spikes, column.mask(spikes).ffill()))
    return repaired
