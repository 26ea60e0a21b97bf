"""A country's holidays as inputs that are known in advance."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.cycles import DAY
from ssa_lib.tables import Grid

WORKING_DAY = "holiday on a working day"
WEEKEND = "holiday at a weekend"
MOVED = "moved working day"
# Nothing says whether a week or a month goes by its first day or its last.
SINCE = "holidays since the last row"
UNTIL = "holidays until the next row"
COLUMNS = (WORKING_DAY, WEEKEND, MOVED, SINCE, UNTIL)
_LONG_STEP = 1.5 * DAY
_SATURDAY = 5


def calendar_of(country: Any, years: range = range(0)) -> Any:
    """The `holidays` package's calendar, for a code such as "US" or "DE-BY"."""
    import holidays

    code, _, region = str(country).upper().partition("-")
    try:
        return holidays.country_holidays(code, subdiv=region or None, years=years)
    except NotImplementedError as error:
        raise InputError(
            f"holidays={country!r} is not known ({error}): give an ISO 3166 code, such "
            "as 'CN' or 'US', or one with a region, such as 'DE-BY'."
        ) from error


def is_working_day(days: pd.DatetimeIndex, country: str | None) -> np.ndarray:
    """By the country's calendar or, without one, from Monday to Friday."""
    if not country:
        return days.day_of_week < _SATURDAY
    calendar = calendar_of(country)
    return np.array([calendar.is_working_day(day) for day in days.date])


def holiday_columns(index: pd.Index, grid: Grid, country: str) -> pd.DataFrame:
    """Flags for each row or, if a row is longer than a day, counts."""
    if not grid.seconds or not isinstance(index, pd.DatetimeIndex):
        raise InputError(
            f"holidays={country!r} needs dates, and the table has none: "
            "give it a time column, or leave `holidays` out."
        )
    days = index.tz_localize(None).normalize()
    calendar = calendar_of(country, range(days[0].year - 1, days[-1].year + 2))
    dates = pd.DatetimeIndex(sorted(calendar))
    if grid.seconds > _LONG_STEP:
        step = pd.Timedelta(seconds=grid.seconds).round("D")
        edges = pd.DatetimeIndex([days[0] - step, *days, days[-1] + step])
        since = np.diff(dates.searchsorted(edges, side="right"))[:-1]
        until = np.diff(dates.searchsorted(edges, side="left"))[1:]
        return pd.DataFrame({SINCE: since, UNTIL: until}, index, dtype=float)

    is_holiday = days.isin(dates)
    is_weekend = days.day_of_week.isin(calendar.weekend)
    flags = {
        WORKING_DAY: is_holiday & ~is_weekend,
        WEEKEND: is_holiday & is_weekend,
        MOVED: days.isin(pd.DatetimeIndex(sorted(calendar.weekend_workdays))),
    }
    return pd.DataFrame(flags, index, dtype=float)
