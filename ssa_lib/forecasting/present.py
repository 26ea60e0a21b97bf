"""What is known at each origin, apart from any model's forecast."""

import numpy as np
import pandas as pd

from ssa_lib.forecasting.guard import Present
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.step_table import running_mean
from ssa_lib.models.examples import ahead

_PERIODS_AT_REST = 7
_PERIODS_COMPARED = 7
_ROOM_FOR_GROWTH = 5  # times the steepest trend so far, as growth compounds
_PERIODS_IN_A_RANGE = 7
_REACH_OF_A_LEVEL = 0.25  # of the rows that a model reads: a week of hours
_EVEN_ODDS = 0.5**0.5  # the root mean square of an error of 1 that may not come
_OTHER_LEVEL = 1.5  # times that of the known effect, or so many times below it
_CLEAR_OF_ZERO = 0.5  # of the spread: nearer to zero, a ratio of levels means nothing
_AWAKE = 10  # times the floor's margin: an earlier dawn is far less


def present_at(part: Origins) -> Present:
    """The guard's view of some origins."""
    readings = part.readings
    trends = _trends(part)
    simple = _simple_forecast(part, trends.mean(axis=0))
    level_doubt = _level_doubt(part)
    lowest, highest = _limits(part, simple, trends)
    n_longer = _PERIODS_IN_A_RANGE * part.features.main_period
    longer = pd.Series(readings.raw).rolling(n_longer, min_periods=1)
    ends = np.column_stack([longer.min(), longer.max()])
    sizes = np.abs(part.features.unscale(readings.raw))
    level = running_mean(sizes, _REACH_OF_A_LEVEL * part.features.reach)
    at_rest, may_wake = _at_rest(part)
    known_doubt = ahead(readings.effect_doubt, part.origins, part.horizon)
    known_doubt += _EVEN_ODDS * (level_doubt + may_wake)
    return Present(
        origins=part.origins,
        actual=part.in_units(ahead(readings.actual, part.origins, part.horizon)),
        simple=np.maximum(part.in_units(simple), part.floor),
        lowest=part.in_units(lowest - level_doubt),
        highest=part.in_units(highest + level_doubt),
        doubt=part.features.unit * np.hypot(_past_doubt(part), known_doubt),
        at_rest=at_rest,
        floor=part.floor,
        recent_range=part.features.unscale(ends[part.origins]),
        level=level[part.origins, None],
    )


def _same_phase(part: Origins, period: int) -> np.ndarray:
    """For each step, the row in the next period that has its phase."""
    return part.origins[:, None] + np.arange(part.horizon) % period + 1


def _at_rest(part: Origins) -> tuple[np.ndarray, np.ndarray]:
    """Last period's reading, where it and all those before it were at the floor.

    No rest is expected if one has just been broken. Nor is one if a known input has
    taken a value that no rest has met: the second array then has that change's effect.
    So a shop whose closing day has once had a promotion stays closed in the next.
    """
    features = part.features
    if not features.periods or features.floor == -np.inf:
        return np.full(part.shape, np.nan), np.zeros(part.shape)
    period = min(features.periods)
    values = features.unscale(part.readings.raw)
    height = pd.Series(np.abs(values - features.floor))
    on_floor = height <= features.floor_margin
    earlier = [
        on_floor.shift(ago * period, fill_value=False)
        for ago in range(_PERIODS_AT_REST)
    ]
    has_rested = pd.Series(np.all(earlier, axis=0))
    last_time = np.maximum(_same_phase(part, period) - period, 0)

    awake = _AWAKE * features.floor_margin
    woke = has_rested.shift(period, fill_value=False) & (height > awake)
    broken = woke.rolling(period, min_periods=1).max().to_numpy(bool)
    is_due = has_rested.to_numpy()[last_time] & ~broken[part.origins, None]

    effect = features.unit * part.readings.effect
    change = np.abs(ahead(effect, part.origins, part.horizon) - effect[last_time])
    expected = is_due & ((change <= awake) | _known_as_in(has_rested, part))
    may_wake = (is_due & ~expected) * change / features.unit
    return np.where(expected, values[last_time], np.nan), may_wake


def _known_as_in(rows: pd.Series, part: Origins) -> np.ndarray:
    """Whether every known input lies within its recent range over these rows."""
    is_within = np.ones(part.shape, bool)
    for values in part.readings.known.T:
        met = pd.Series(values[: len(rows)]).where(rows)
        recent = met.rolling(part.features.memory, min_periods=1)
        coming = ahead(values, part.origins, part.horizon)
        is_within &= coming >= recent.min().to_numpy()[part.origins, None]
        is_within &= coming <= recent.max().to_numpy()[part.origins, None]
    return is_within


def _level_doubt(part: Origins) -> np.ndarray:
    """How far the known inputs' effect is off, if it multiplies and does not add.

    That matters only while the series is far from the level at which it was learnt.
    """
    features = part.features
    readings = part.readings
    if not features.effect or features.effect.level is None:
        return np.zeros(part.shape)
    learnt_at = features.unscale(np.array(features.effect.level))
    if learnt_at < _CLEAR_OF_ZERO * features.unit:
        return np.zeros(part.shape)
    usual = running_mean(readings.effect, features.memory)[part.origins, None]
    level = running_mean(readings.target, features.main_period)[part.origins, None]
    ratio = features.unscale(level + usual).clip(0) / learnt_at
    is_far = (ratio > _OTHER_LEVEL) | (ratio < 1 / _OTHER_LEVEL)
    effect = ahead(readings.effect, part.origins, part.horizon) - usual
    return is_far * np.abs((ratio - 1) * effect)


def _earlier_changes(part: Origins, steps: np.ndarray) -> np.ndarray:
    """The change over these steps in each of the latest periods, sorted by size.

    The shape is (period, origin, step). A short series gives its periods again.
    """
    period = part.features.main_period
    n_whole = np.maximum(part.origins // period, 1)
    periods_back = np.arange(_PERIODS_COMPARED)[:, None] % n_whole + 1
    starts = np.maximum(part.origins - period * periods_back, 0)[:, :, None]
    target = part.readings.target.astype(np.float32)
    changes = [target.take(each + steps, mode="clip") - target[each] for each in starts]
    return np.sort(changes, axis=0)


def _trends(part: Origins) -> np.ndarray:
    """The changes over whole periods, but the extremes. 0 unless all went one way."""
    changes = _earlier_changes(part, np.array([part.features.main_period]))
    is_steady = changes[0] * changes[-1] > 0
    return is_steady * changes[1:-1]


def _simple_forecast(part: Origins, trend: np.ndarray) -> np.ndarray:
    """The last reading, plus the change that usually follows at this phase.

    The two extremes do not count, so that a shift is not expected again.
    """
    last = part.base("persistence")
    if not part.features.periods:
        return last
    n_periods, phases = np.divmod(np.arange(part.horizon), part.features.main_period)
    usual = _earlier_changes(part, np.unique(phases) + 1)[1:-1].mean(axis=0)
    return last + usual[:, phases] + n_periods * trend


def _limits(
    part: Origins, simple: np.ndarray, trends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The recent readings' range, with room for a trend and for the known inputs.

    The lowest and the highest reading do not count: one may be an outage or a spike.
    """
    features = part.features
    n_recent = max([features.lags, *features.periods])
    recent = pd.Series(part.readings.target).rolling(n_recent, min_periods=1)
    lowest, highest = (
        recent.quantile(level, interpolation="nearest").to_numpy()[part.origins, None]
        for level in (1 / n_recent, 1 - 1 / n_recent)
    )
    n_periods = np.arange(1, part.horizon + 1) / features.main_period
    fall, rise = _ROOM_FOR_GROWTH * trends[[0, -1]] * n_periods
    effect = part.readings.effect
    coming = ahead(effect, part.origins, part.horizon)
    room = np.abs(np.nan_to_num(coming - effect[part.origins, None]))
    lowest = np.minimum(lowest + np.minimum(fall, 0), simple) - room
    highest = np.maximum(highest + np.maximum(rise, 0), simple) + room
    return lowest, highest


def _past_doubt(part: Origins) -> np.ndarray:
    """How far each held input may have wandered, times its weight in a regression."""
    features = part.features
    ages = part.readings.past_ages[part.origins]
    wandered = np.minimum(np.sqrt(ages, dtype=float) * features.past_changes, 1)
    weights = features.mixing @ part.baselines.input_weights(part.readings)
    return np.sqrt(wandered**2 @ weights**2)
