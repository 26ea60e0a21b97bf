"""The days and hours at which a series has no readings: weekends, nights, breaks.

Times are ticks of the local clock, distinct and in order.
"""

import numpy as np

SECOND = 1_000_000  # ticks
DAY = 86_400 * SECOND
FIRST_WEEKDAY = 3  # 1 January 1970 was a Thursday, and Monday is 0
MONDAY_TO_FRIDAY = (0, 1, 2, 3, 4)

RARE = 10  # a day or an hour with this many times fewer readings is an exception
MIN_WEEKDAYS = 4  # fewer may be scattered readings, unless each comes as often
DAYS_TO_SHOW_USUAL_WEEK = 7
DAYS_TO_SHOW_OTHER_WEEK = 28
DAYS_TO_SHOW_HOURS = 3  # two outages may well fall at the same time of day
CHANCE = 0.01  # that readings missing at random leave any time of day so empty


def _distinct(days: np.ndarray) -> np.ndarray:
    return days[np.append(True, days[1:] != days[:-1])]


def open_weekdays(ticks: np.ndarray) -> list[int] | None:
    """The days of the week with readings, if some hardly ever have any."""
    days = _distinct(ticks // DAY)
    counts = np.bincount((days + FIRST_WEEKDAY) % 7)
    weekdays = np.flatnonzero(counts > counts.max() / RARE).tolist()
    usual_week = tuple(weekdays) == MONDAY_TO_FRIDAY
    needed = DAYS_TO_SHOW_USUAL_WEEK if usual_week else DAYS_TO_SHOW_OTHER_WEEK
    regular = max(len(weekdays), counts[weekdays].min()) >= MIN_WEEKDAYS
    if days[-1] - days[0] >= needed and regular and len(weekdays) < 7:
        return weekdays
    return None


def _closed_steps(ticks: np.ndarray, step: int, span: np.ndarray) -> np.ndarray:
    """Which steps of the day these days hardly ever have, and not by chance."""
    steps_a_day = DAY // step
    days = _distinct(ticks // DAY)
    places = ticks % DAY // step
    seen = np.bincount(places, minlength=steps_a_day)
    due = np.full(steps_a_day, len(days))
    first, last = span
    due[: first % DAY // step] -= days[0] == first // DAY
    due[last % DAY // step + 1 :] -= days[-1] == last // DAY

    rare = seen <= seen.max() / RARE
    missed = (due - seen).clip(0)
    missing_share = (missed[~rare].sum() + 1) / (due[~rare].sum() + 1)
    # An upper bound on the binomial chance, times the steps that it could befall.
    log_chance = missed * np.log(missing_share) + seen * np.log(len(days))
    unlikely = log_chance + np.log(steps_a_day) < np.log(CHANCE)
    # Hours that all the latest days have are new opening hours.
    latest = ticks >= days[-DAYS_TO_SHOW_HOURS:][0] * DAY
    lately = np.bincount(places[latest], minlength=steps_a_day)
    new = lately >= DAYS_TO_SHOW_HOURS - 1
    return rare & unlikely & ~new & (due >= DAYS_TO_SHOW_HOURS)


def closing_times(ticks: np.ndarray, step: int) -> list[int] | None:
    """The ticks since Monday 00:00 at which the series closes and opens, in turn."""
    if not SECOND <= step < DAY:
        return None
    span = ticks[[0, -1]]
    week = np.tile(_closed_steps(ticks, step, span), (7, 1))
    weekdays = (ticks // DAY + FIRST_WEEKDAY) % 7
    for weekday in np.unique(weekdays):  # Saturday may have its own hours
        week[weekday] |= _closed_steps(ticks[weekdays == weekday], step, span)
    changes = np.flatnonzero(np.diff(week.ravel(), prepend=False))
    return (changes * step).tolist() or None


def is_open(
    ticks: np.ndarray, weekdays: list[int] | None, closing: list[int] | None
) -> np.ndarray:
    """Which of these times are on one of `weekdays`, and not in a closed hour."""
    since_monday = (ticks + FIRST_WEEKDAY * DAY) % (7 * DAY)
    in_hours = np.searchsorted(closing or [], since_monday, side="right") % 2 == 0
    return in_hours & np.isin(since_monday // DAY, weekdays or range(7))
