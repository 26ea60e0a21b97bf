"""What is known at each origin, apart from any model's forecast."""

import numpy as np
import pandas as pd

from ssa_lib.forecasting.guard import Present
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.step_table import running_mean
from ssa_lib.models.examples import ahead

_PERIODS_AT_REST = 7
_PERIODS_COMPARED = 7
_PERIODS_IN_A_RANGE = 7
_REACH_OF_A_LEVEL = 0.25  # of the rows that a model reads: a week of hours
_AWAKE = 10  # times the floor's margin: an earlier dawn is far less


def present_at(part: Origins) -> Present:
    """The guard's view of some origins."""
    readings = part.readings
    n_recent = max([part.features.lags, *part.features.periods])
    recent = pd.Series(readings.target).rolling(n_recent, min_periods=1)
    # The second lowest and highest, since one reading may be an outage or a spike.
    lowest = recent.quantile(1 / n_recent, interpolation="nearest").to_numpy()
    highest = recent.quantile(1 - 1 / n_recent, interpolation="nearest").to_numpy()
    changes, trend = _usual_changes(part)
    simple = part.base("persistence") + changes
    n_longer = _PERIODS_IN_A_RANGE * part.features.main_period
    longer = pd.Series(readings.raw).rolling(n_longer, min_periods=1)
    ends = np.column_stack([longer.min(), longer.max()])
    sizes = np.abs(part.features.unscale(readings.raw))
    level = running_mean(sizes, _REACH_OF_A_LEVEL * part.features.reach)
    known_doubt = ahead(readings.effect_doubt, part.origins, part.horizon)
    return Present(
        origins=part.origins,
        actual=part.in_units(ahead(readings.actual, part.origins, part.horizon)),
        simple=np.maximum(part.in_units(simple), part.floor),
        lowest=part.in_units(lowest[part.origins, None] + np.minimum(trend, 0)),
        highest=part.in_units(highest[part.origins, None] + np.maximum(trend, 0)),
        doubt=part.features.unit * np.hypot(_past_doubt(part), known_doubt),
        at_rest=_at_rest(part),
        floor=part.floor,
        recent_range=part.features.unscale(ends[part.origins]),
        level=level[part.origins, None],
    )


def _same_phase(part: Origins, period: int) -> np.ndarray:
    """For each step, the row in the next period that has its phase."""
    return part.origins[:, None] + np.arange(part.horizon) % period + 1


def _at_rest(part: Origins) -> np.ndarray:
    """Last period's reading, where it and all those before it were at the floor.

    No rest is expected if one has just been broken, or if a known input has changed.
    """
    features = part.features
    if not features.periods or features.floor == -np.inf:
        return np.full(part.shape, np.nan)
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
    effect = features.unit * part.readings.effect
    change = ahead(effect, part.origins, part.horizon) - effect[last_time]
    expected = has_rested.to_numpy()[last_time] & (np.abs(change) <= awake)
    return np.where(expected & ~broken[part.origins, None], values[last_time], np.nan)


def _usual_changes(part: Origins) -> tuple[np.ndarray, np.ndarray]:
    """The change that usually follows at this phase, and what the trend alone brings.

    The first is a mean over the latest periods without the two extremes, so a shift is
    not expected again. The trend is the least that each of them rose, or fell.
    """
    if not part.features.periods:
        return np.zeros(part.shape), np.zeros(part.shape)
    period = min(part.features.periods)
    n_whole = np.maximum(part.origins // period, 1)
    # A short series has too few periods, and gives those that it has again.
    periods_back = np.arange(_PERIODS_COMPARED)[:, None] % n_whole + 1
    starts = np.maximum(part.origins - period * periods_back, 0)[:, :, None]
    steps = np.append(np.arange(min(part.horizon, period)) + 1, period)
    target = part.readings.target.astype(np.float32)
    changes = [target.take(each + steps, mode="clip") - target[each] for each in starts]
    in_order = np.sort(changes, axis=0)
    usual = in_order[1:-1].mean(axis=0)
    over_a_period = in_order[:, :, -1:]
    trend = np.clip(0, over_a_period[0], over_a_period[-1])
    n_periods, columns = np.divmod(np.arange(part.horizon), period)
    steps_ahead = np.arange(part.horizon) + 1
    return usual[:, columns] + trend * n_periods, trend * steps_ahead / period


def _past_doubt(part: Origins) -> np.ndarray:
    """How far each held input may have wandered, times its weight in a regression."""
    features = part.features
    ages = part.readings.past_ages[part.origins]
    wandered = np.minimum(np.sqrt(ages, dtype=float) * features.past_changes, 1)
    weights = features.mixing @ part.baselines.input_weights(part.readings)
    return np.sqrt(wandered**2 @ weights**2)
