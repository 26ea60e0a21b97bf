"""Rules that pick days from the calendar, such as "the last day of each month".

A rule goes by its name, which is also its column's. Saved models hold these names, so
to reword one is to change their format.
"""

from dataclasses import dataclass, field

import pandas as pd

from ssa_lib.forecasting.public_holidays import is_working_day

_NEAR_AN_END = 5  # days: a month's books are closed within a week
_OF_EACH_WEEKDAY = 4  # that every month has
_ENDINGS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_NTH = {n: f"{n}{_ENDINGS.get(n, 'th')}" for n in range(1, 32)}
_NTH_LAST = {n: f"{nth} last" for n, nth in _NTH.items()} | {1: "last"}
_QUARTERLY = {  # by the remainder of the month's number, divided by 3
    1: "January, April, July and October",
    2: "February, May, August and November",
    0: "March, June, September and December",
}
_THANKSGIVING = "the 4th Thursday of November"
_DAYS_AFTER_IT = {"Friday": 1, "Monday": 4}  # Black Friday and Cyber Monday


@dataclass
class CalendarRules:
    """The rules that a series follows, and the calendar by which they count days."""

    names: list[str] = field(default_factory=list)
    closed: list[int] = field(default_factory=list)  # weekdays: Monday is 0
    country: str | None = None  # whose holidays are no working days

    def added_to(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows`, with a column for each rule: 1 on its days, and otherwise 0."""
        if not self.names:
            return rows
        days = rows.index.tz_localize(None).normalize()
        rules = candidates(days, self.closed, self.country)
        flags = {name: days.isin(rules.index[rules == name]) for name in self.names}
        return rows.assign(**pd.DataFrame(flags, rows.index, dtype=float))


def candidates(span: pd.Index, closed: list[int], country: str | None) -> pd.Series:
    """The names of all the rules that pick each day. The index is the day, and repeats.

    A few years may not tell two rules apart, so the likelier ones come first.
    """
    # Whole months, and one more on each side, from which a pay day may be moved.
    first = span[0] - pd.offsets.MonthBegin(2)
    last = span[-1] + pd.offsets.MonthEnd(2)
    days = pd.date_range(first, last)
    working = days[is_working_day(days, country)]
    open_days = days[~days.day_of_week.isin(closed)]
    kinds = {"working day": working}
    if closed:
        kinds["open day"] = open_days

    places = "the " + _places_in_the_month(days, kinds)
    yearly = places + " of " + places.index.month_name()
    thanksgiving = yearly.index[yearly == _THANKSGIVING]
    sales = [
        pd.Series(f"the {day} after {_THANKSGIVING}", thanksgiving.shift(later, "D"))
        for day, later in _DAYS_AFTER_IT.items()
    ]
    monthly = places + " of each month"
    remainders = pd.Series(places.index.month % 3, places.index)
    quarterly = places + " of " + remainders.map(_QUARTERLY)
    rules = pd.concat([monthly, *_pay_days(days, working), quarterly, *sales, yearly])
    return rules[rules.index.isin(open_days)]


def _places_in_the_month(days: pd.Index, kinds: dict[str, pd.Index]) -> pd.Series:
    """Such as "25th day", "2nd Tuesday" and "last working day"."""
    places = [_from_the_end(days, "day"), _from_the_start(days, "day", len(_NTH))]
    for weekday, its_days in days.groupby(days.day_name()).items():
        places.append(_from_the_start(its_days, weekday, _OF_EACH_WEEKDAY))
        places.append(_from_the_end(its_days, weekday, 1))
    for kind, its_days in kinds.items():
        places += [_from_the_start(its_days, kind), _from_the_end(its_days, kind)]
    return pd.concat(places)


def _count_in_the_month(days: pd.Index, most: int) -> pd.Series:
    """1 for the first of these days in each month, 2 for the second, up to `most`."""
    counts = days.to_series().groupby(days.to_period("M").asi8).cumcount() + 1
    return counts[counts <= most]


def _from_the_start(days: pd.Index, kind: str, most: int = _NEAR_AN_END) -> pd.Series:
    return _count_in_the_month(days, most).map(_NTH) + f" {kind}"


def _from_the_end(days: pd.Index, kind: str, most: int = _NEAR_AN_END) -> pd.Series:
    return _count_in_the_month(days[::-1], most).map(_NTH_LAST) + f" {kind}"


def _pay_days(days: pd.Index, working: pd.Index) -> list[pd.Series]:
    """A day of the month that is moved, if it is not a working day."""
    due = days[(working[0] <= days) & (days <= working[-1])]
    moved = []
    for side, method in {"before": "ffill", "after": "bfill"}.items():
        paid = working[working.get_indexer(due, method)]
        dates = pd.Series(due.day, paid).map(_NTH)
        moved.append("the " + dates + f" day of each month (or the working day {side})")
    return moved
