"""Inputs that cannot be believed as they stand: missing, stuck, or wild.

Each kind gives way to the last sound reading, and a model is told how long ago that
was, so that its interval can widen.
"""

import numpy as np
import pandas as pd

TIMES_SEEN = 3  # for a value to be believed as it stands: a glitch does not recur
_ROWS_BEFORE = 12
_SHORTEST_STALL = 6  # rows; an input may repeat itself so often by chance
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


def _leaps(rows: pd.DataFrame) -> pd.DataFrame:
    """How far each value lies from the mean of the rows just before it."""
    return (rows - rows.shift().rolling(_ROWS_BEFORE, min_periods=1).mean()).abs()


def sound_leaps(rows: pd.DataFrame, times_seen: int) -> np.ndarray:
    """Each column's longest believable leap: twice the one that it has often made."""
    _, longest = sound_range(_leaps(rows), times_seen)
    return longest


def without_leaps(rows: pd.DataFrame, longest: np.ndarray | float) -> pd.DataFrame:
    """The rows, with a sudden leap taken as missing: a probe that fails reads 0."""
    return rows.mask(_leaps(rows) > longest)


def _stalls(rows: pd.DataFrame) -> np.ndarray:
    """For each cell, how many rows ago its column last changed."""
    return ages(rows.where(rows.diff() != 0))


def sound_stalls(rows: pd.DataFrame) -> np.ndarray:
    """Each column's longest believable stall: twice the longest that has ended."""
    stalls = pd.DataFrame(_stalls(rows))
    longest = stalls.where(stalls.shift(-1) == 0).max().fillna(np.inf)
    return np.maximum(2 * longest.to_numpy(float), _SHORTEST_STALL)


def without_stalls(rows: pd.DataFrame, longest: np.ndarray | float) -> pd.DataFrame:
    """The rows, with a value that has stuck taken as missing."""
    return rows.mask(_stalls(rows) > longest)


def nearly_within(rows: pd.DataFrame, limits: np.ndarray) -> pd.DataFrame:
    """The rows, with a value beyond a limit brought to it, or missing if it is wild."""
    low, high = limits
    wider = np.array([low - (high - low), high + (high - low)])
    clipped = np.clip(within(rows, wider).to_numpy(), low, high)
    return pd.DataFrame(clipped, rows.index, rows.columns)


def ages(rows: pd.DataFrame) -> np.ndarray:
    """For each cell, how many rows ago its column last had a value."""
    places = np.arange(len(rows))[:, None]
    last_seen = np.maximum.accumulate(np.where(rows.notna(), places, -1), axis=0)
    return np.minimum(places - last_seen, LONGEST_HOLD)
