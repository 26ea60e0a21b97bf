"""Numbers, times and lists as a reader wants them."""

import math
from collections.abc import Iterable
from datetime import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

DIGITS = 4  # significant figures
_MOST_DIGITS = 10
_DIGITS_OF_SPREAD = 3  # that a number must show of a series' standard deviation
_LARGEST_IN_FULL = 1e10  # a larger number gets an exponent
_MOST_LISTED = 8
_MISSING = "–"


def number(value: Any, digits: int = DIGITS) -> str:
    """A number to `digits` significant figures. A whole part is never rounded away.

    Examples:
        >>> [number(each) for each in (2e-5, 0.76018, 100.0, 32344.97, 1318)]
        ['2.000e-05', '0.7602', '100.0', '32,345', '1,318']
    """
    if isinstance(value, Integral):
        return f"{value:,}"
    if pd.isna(value):
        return _MISSING
    if value == 0:
        return "0"
    if 10 ** (digits - 1) <= abs(value) < _LARGEST_IN_FULL:
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}".removesuffix(".")


def digits_for(values: pd.Series) -> int:
    """The significant figures that tell a series' values apart, as at 50.0012 Hz."""
    size = values.abs().mean()
    spread = values.std()
    if not 0 < spread < np.inf:
        return DIGITS
    shared = math.floor(math.log10(size)) - math.floor(math.log10(spread))
    return min(max(DIGITS, shared + _DIGITS_OF_SPREAD), _MOST_DIGITS)


def has_hours(times: pd.Index) -> bool:
    """Whether any of the times is not a midnight."""
    return isinstance(times, pd.DatetimeIndex) and not times.is_normalized


def time_format(times: pd.Index | None) -> str:
    """The `strftime` format for any time of a series, even for one at midnight."""
    if not isinstance(times, pd.DatetimeIndex):
        return "%Y-%m-%d %H:%M"
    if not has_hours(times):
        return "%Y-%m-%d"
    pattern = "%Y-%m-%d %H:%M"
    if times.microsecond.any():
        pattern += ":%S.%f"
    elif times.second.any():
        pattern += ":%S"
    return pattern + " %z" if times.tz else pattern


def in_words(value: Any, pattern: str, digits: int = DIGITS) -> str:
    """Any cell of a table. `pattern` is a `time_format`."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Real):
        return number(value, digits)
    if value is None or value is pd.NaT or value is pd.NA:
        return _MISSING
    if isinstance(value, datetime):
        return value.strftime(pattern)
    return str(value)


def span(times: pd.Index, pattern: str) -> str:
    """The first and last of some times, or of row numbers."""
    ends = [in_words(each, pattern) for each in times[[0, -1]].unique()]
    if isinstance(times, pd.DatetimeIndex):
        return " to ".join(ends)
    return " to ".join(f"row {end}" for end in ends)


def listed(names: Iterable[Any], most: int = _MOST_LISTED) -> str:
    """Names with commas. A list that is cut short says so.

    Examples:
        >>> listed("abcde", most=3)
        'a, b, c and 2 more'
    """
    words = [str(name) for name in names]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest or "none"
