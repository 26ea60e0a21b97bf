"""Which calendar rules pick days that stand out, as month ends do in a bank's series.

1. Each day gets a departure: how far it lies from its neighbours, in usual errors.
2. A rule is shortlisted if its days depart further than normal noise could take them.
3. Real noise has spikes, and among a thousand rules one will hit two of them. So a rule
   is adopted only if the days that no rule explains seldom depart as far.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ssa_lib.forecasting.calendar_rules import CalendarRules, candidates
from ssa_lib.forecasting.cycles import DAY
from ssa_lib.tables import Grid

_CHANCE = 0.01  # that is allowed for all the candidates together
_FEWEST_TIMES = 2  # once is no rule
_MAY_FAIL = 1 / 3  # of a rule's days
_SMALLEST_DEPARTURE = 1.5  # usual errors: an interval has room for less
_CLEAR = 6.0  # standard errors of a mean: normal noise never goes so far
_AS_GOOD = 0.8  # of the best rule's gain: a likelier rule that comes so near is taken
_MOST_RULES = 20  # a country's holidays, and a few days of each month
_MOST_DAYS = 3000  # the latest: in eight years, a date has met most weekdays
_FEWEST_DAYS = 56  # in fewer, no month's day can come twice and be told from chance
_WEEK = 7  # days
_NEIGHBOURS = 11  # days: their median ignores a peak that lasts up to five
_WEEKS_COMPARED = (
    13  # a season, in which the weekly pattern and the noise change little
)
_MEDIAN_ERROR = 0.6745  # of a normal curve, in standard deviations
_LEAST_ERROR = 0.02  # of the standard deviation: a series without noise has no other
_HARDLY_EVER = 0.02  # of the days: less than once a month
_UNUSUAL_INPUT = 4.0  # usual errors: a raised flag, but not ordinary weather


def find_rules(
    target: pd.Series, known: pd.DataFrame, grid: Grid, country: str | None
) -> CalendarRules:
    """The rules that the target follows, and `known` does not explain."""
    if not grid.seconds or grid.seconds > DAY:
        return CalendarRules()
    daily = _by_day(target)
    if daily.count() < _FEWEST_DAYS:
        return CalendarRules()
    closed = _closed_weekdays(daily)
    daily = daily.mask(daily.index.day_of_week.isin(closed))
    for _, values in known.items():
        is_unusual = _departures(_by_day(values)).abs() > _UNUSUAL_INPUT
        daily = daily.mask(is_unusual)
    departures = _departures(daily).dropna()
    rules = candidates(daily.index, closed, country)
    rules = rules[rules.index.isin(departures.index)]
    numbers, names = pd.factorize(rules)  # numbers are far quicker to compare
    picks = pd.DataFrame({"rule": numbers, "day": rules.index})
    picks["departure"] = departures[rules.index].to_numpy()

    shortlist = _shortlist(picks)
    others = departures.drop(picks["day"][picks["rule"].isin(shortlist)])
    n_tried = 2 * np.sum(np.bincount(numbers) >= _FEWEST_TIMES)  # as peaks and as dips
    adopted = [
        names[rule]
        for rule, evidence in shortlist.items()
        if n_tried * _chance(evidence, others) < _CHANCE
    ]
    return CalendarRules(adopted, closed, country)


def _by_day(values: pd.Series) -> pd.Series:
    """Each day's mean, without the daily pattern, so that absent hours do no harm."""
    values = values.tz_localize(None).astype(float)
    time_of_day = values.index - values.index.normalize()
    rest = values - values.groupby(time_of_day).transform("median")
    return rest.resample("D").mean().tail(_MOST_DAYS)


def _closed_weekdays(daily: pd.Series) -> list[int]:
    """Those that are absent or always the same, while others vary."""
    weekdays = daily.index.day_of_week
    differs = (daily - daily.groupby(weekdays).transform("median")).abs() > 0
    is_closed = differs.groupby(weekdays).mean() < _HARDLY_EVER
    return [] if is_closed.all() else is_closed.index[is_closed].tolist()


def _median_around(values: pd.Series, width: int) -> pd.Series:
    return values.rolling(width, center=True, min_periods=1).median()


def _departures(daily: pd.Series) -> pd.Series:
    """How far each day lies from its neighbours and its weekday, in usual errors."""
    weekdays = daily.index.day_of_week
    above_level = daily - _median_around(daily, _WEEK)
    weekly = above_level.groupby(weekdays).transform(_median_around, _WEEKS_COMPARED)
    rest = daily - weekly
    errors = rest - _median_around(rest, _NEIGHBOURS)
    # A smooth series often is its neighbours' median, so its changes show the noise.
    changes = rest.ffill().diff().abs().where(rest.notna()) / np.sqrt(2)
    usual = _median_around(changes, _WEEK * _WEEKS_COMPARED) / _MEDIAN_ERROR
    return errors / usual.clip(lower=_LEAST_ERROR * daily.std())


def _shortlist(picks: pd.DataFrame) -> dict[int, pd.Series]:
    """The rule that explains most, the best for what is left, and so on.

    `picks` has a row for each rule and each of its days.
    """
    shortlist: dict[int, pd.Series] = {}
    judged = picks
    while len(shortlist) < _MOST_RULES:
        evidence = _evidence(judged)
        is_clear = evidence["times"] >= _FEWEST_TIMES
        is_clear &= evidence["reached"] >= _SMALLEST_DEPARTURE
        is_clear &= evidence["reached"] * np.sqrt(evidence["times"]) >= _CLEAR
        gains = evidence["gain"][is_clear]
        if gains.empty:
            break
        best = gains.index[gains >= _AS_GOOD * gains.max()][0]
        shortlist[best] = evidence.loc[best]

        # A rule is judged on the days that are not yet explained. If it has none, as
        # quarter ends after month ends, it is judged on what is left of them.
        picks = _without_effect(picks, judged[judged["rule"] == best])
        is_listed = picks["rule"].isin(shortlist)
        is_new = ~picks["day"].isin(picks["day"][is_listed])
        has_new = picks["rule"].isin(picks["rule"][is_new])
        judged = picks[~is_listed & (is_new | ~has_new)]
    return shortlist


def _evidence(picks: pd.DataFrame) -> pd.DataFrame:
    """A row for each rule. `reached` is how far most of its days go one way."""
    by_rule = picks.groupby("rule")["departure"]
    times = by_rule.size()
    mean = by_rule.mean()
    its_way = picks["departure"] * np.sign(by_rule.transform("mean"))
    reached = its_way.groupby(picks["rule"]).quantile(_MAY_FAIL, interpolation="lower")
    gain = times * mean**2  # the squared error that the rule takes away
    return pd.DataFrame(
        {"times": times, "sign": np.sign(mean), "reached": reached, "gain": gain}
    )


def _without_effect(picks: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    """On a rule's `own` days, how far each lies from the rest, in their spread."""
    left = own.set_index("day")["departure"] - own["departure"].median()
    left /= max(1, left.abs().median() / _MEDIAN_ERROR)
    return picks.assign(departure=picks["day"].map(left).fillna(picks["departure"]))


def _chance(evidence: pd.Series, others: pd.Series) -> float:
    """That as many days, drawn from the `others`, would depart as a rule's do."""
    n_as_far = np.sum(evidence["sign"] * others >= evidence["reached"])
    share = (n_as_far + 0.5) / (len(others) + 1)  # never quite 0, or 1
    times = int(evidence["times"])
    n_reached = times - int(_MAY_FAIL * (times - 1))
    return bdtrc(n_reached - 1, times, share)  # the binomial distribution's upper tail
