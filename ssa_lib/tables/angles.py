"""Directions in degrees, for which 359 lies next to 0."""

import re

import numpy as np
import pandas as pd

TURN = 360
MIN_READINGS_A_SIDE = 3  # one or two at the far end of the range are spikes
ORDINARY_MOVE = 0.99  # the quantile of the moves up to which one is ordinary
_DIRECTION = re.compile(
    r"direction|(?<![a-z])w?(ind)?dir(?![a-z])|^wd(?![a-z])"
    r"|azimuth|heading|bearing$|richtung|风向",
    re.I,
)


def _lowest_angle(column: pd.Series) -> int:
    """Angles run from 0 to 360, or from -180 to 180."""
    return -TURN // 2 if column.min() < 0 else 0


def is_angle(column: pd.Series) -> bool:
    """Whether these are degrees that wrap round.

    They are if their leaps from one end of the range to the other are, round the
    circle, ordinary moves. Where readings are too few or too far apart to show that,
    the column's name must say that they are directions.
    """
    if column.dtype.kind not in "iuf":
        return False
    known = column[np.isfinite(column)].dropna()
    if known.empty:
        return False
    degrees = known.to_numpy(float) - _lowest_angle(known)
    if degrees.min() < 0 or degrees.max() > TURN or np.ptp(degrees) <= TURN / 2:
        return False
    return bool(_DIRECTION.search(str(column.name))) or _wraps(degrees)


def _wraps(degrees: np.ndarray) -> bool:
    # A machine that is off reads exactly 0, so that is on neither side.
    low_side = (degrees > 0) & (degrees < TURN / 4)
    high_side = (degrees < TURN) & (degrees > 3 * TURN / 4)
    if min(low_side.sum(), high_side.sum()) < MIN_READINGS_A_SIDE:
        return False
    # On a line, the longer a move the rarer it is. On a circle the longest are short.
    moves = np.abs(np.diff(degrees))
    sixths, _ = np.histogram(moves, bins=6, range=(0, TURN))
    if sixths[-1] <= sixths[3]:
        return False
    leaps = moves > TURN / 2
    round_the_circle = np.where(leaps, TURN - moves, moves)
    ordinary = round_the_circle if leaps.all() else moves[~leaps]
    leap = np.median(round_the_circle[leaps])
    return bool(leap <= np.quantile(ordinary, ORDINARY_MOVE))


def mean_angles(column: pd.Series, groups: pd.Grouper) -> pd.Series:
    """The direction of each group's mean unit vector, in the column's own range."""
    radians = np.radians(column)
    east = np.sin(radians).groupby(groups).mean()
    north = np.cos(radians).groupby(groups).mean()
    # Rounded, a hair west of north is 0 and not 360.
    degrees = np.degrees(np.arctan2(east, north)).round(9)
    lowest = _lowest_angle(column)
    return (degrees - lowest) % TURN + lowest
