"""Inputs that cannot be believed as they stand: missing, or far outside their range.

Either kind gives way to the last sound reading, and a model is told how long ago that
was, so that its interval can widen.
"""

import numpy as np
import pandas as pd

LONGEST_HOLD = 500  # rows; after that, the mean is a better guess than the last reading


def sound_range(rows: pd.DataFrame, times_seen: int) -> np.ndarray:
    """Each column's lowest and highest believable value.

    The range that was reached `times_seen` times is extended on each side by its own
    width, because an input may drift or set a record.
    """
    limits = np.tile([[-np.inf], [np.inf]], rows.shape[1])
    for place, values in enumerate(rows.to_numpy(float).T):
        ordered = np.sort(values[np.isfinite(values)])
        if len(ordered) >= 2 * times_seen:
            low = ordered[times_seen - 1]
            high = ordered[-times_seen]
            limits[:, place] = low - (high - low), high + (high - low)
    return limits


def within(rows: pd.DataFrame, limits: np.ndarray) -> pd.DataFrame:
    """The rows, with each value outside the limits taken as missing."""
    low, high = limits
    return rows.mask((rows < low) | (rows > high))


def ages(rows: pd.DataFrame) -> np.ndarray:
    """For each cell, how many rows ago its column last had a value."""
    places = np.arange(len(rows))[:, None]
    last_seen = np.maximum.accumulate(np.where(rows.notna(), places, -1), axis=0)
    return np.minimum(places - last_seen, LONGEST_HOLD)
