"""The cycles that a series can have, and where in them each row lies."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.forecasting.diagnostics import find_periods
from ssa_lib.tables import Grid

DAY = 86400  # seconds
DAYS_IN_YEAR = 365.25
_CYCLE_SECONDS = {"day": DAY, "week": 7 * DAY, "year": DAYS_IN_YEAR * DAY}
_CYCLE_MARGIN = 1.5  # a cycle must hold this many steps, and the data this many cycles
_SAME_PERIOD = 0.05  # two periods that differ by less than this share are one
_SEASONS_NEEDED = 5  # for a period to be used
_SEASONS_NEEDED_IF_SHORT = 1.5
_SHORT_PERIOD = 53  # the weeks of a year


def cycles_of(index: pd.Index, grid: Grid) -> list[str]:
    """The calendar's cycles that rows at this step, and so many of them, can show."""
    if not grid.seconds:
        return []
    span = (index[-1] - index[0]).total_seconds() + grid.seconds
    shortest = _CYCLE_MARGIN * grid.seconds
    longest = span / _CYCLE_MARGIN
    lengths = _CYCLE_SECONDS.items()
    return [name for name, length in lengths if shortest < length < longest]


def clock(index: Any, cycles: list[str]) -> dict[str, np.ndarray]:
    """The share of each cycle that has gone by at each time."""
    if not cycles:
        return {}
    day = np.asarray(index.hour * 3600 + index.minute * 60 + index.second) / DAY
    shares = {
        "day": day,
        "week": (index.day_of_week + day) / 7,
        "year": (index.day_of_year - 1 + day) / DAYS_IN_YEAR,
    }
    return {cycle: np.asarray(shares[cycle]) for cycle in cycles}


def waves(shares: np.ndarray, harmonics: int) -> np.ndarray:
    """Sines and cosines of the share of a cycle that has gone by."""
    angles = 2 * np.pi * shares[:, None] * np.arange(1, harmonics + 1)
    return np.hstack([np.sin(angles), np.cos(angles)])


def periods_of(series: pd.Series, grid: Grid, cycles: list[str]) -> list[int]:
    """Up to two periods, in rows: the calendar's first, and then the series' own."""
    start: Any = series.index[0]
    half_step = (grid.seconds or 0) / 2
    periods = []
    for cycle in cycles:
        end = start + pd.Timedelta(seconds=_CYCLE_SECONDS[cycle] - half_step)
        periods.append(int(series.index.searchsorted(end)))
    own_periods = find_periods(series)[: 1 if periods else 2]
    periods += [
        own
        for own in own_periods
        if all(abs(own / period - 1) > _SAME_PERIOD for period in periods)
    ]
    longest_short = min(len(series) / _SEASONS_NEEDED_IF_SHORT, _SHORT_PERIOD)
    longest = max(len(series) / _SEASONS_NEEDED, longest_short)
    usable = [period for period in periods if 1 < period <= longest]
    return sorted(usable[:2])


def exact_periods(periods: list[int], grid: Grid) -> list[float]:
    """The periods, with the fraction of a row that the year may have lost."""
    year = _CYCLE_SECONDS["year"] / (grid.seconds or np.inf)
    return [year if period == round(year) else period for period in periods]
