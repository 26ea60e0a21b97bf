"""What is known at each origin, apart from any model's forecast."""

import numpy as np
import pandas as pd

from ssa_lib.forecasting.guard import Present
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.step_table import running_mean
from ssa_lib.models.examples import ahead

_PERIODS_AT_REST = 7
_PERIODS_IN_A_RANGE = 7
_REACH_OF_A_LEVEL = 0.25  # of the rows that a model reads: a week of hours
_AWAKE = 10  # times the floor's margin: an earlier dawn is far less


def present_at(part: Origins) -> Present:
    """The guard's view of some origins."""
    readings = part.readings
    n_recent = max([part.features.lags, *part.features.periods])
    recent = pd.Series(readings.target).rolling(n_recent, min_periods=1)
    n_longer = _PERIODS_IN_A_RANGE * part.features.main_period
    longer = pd.Series(readings.raw).rolling(n_longer, min_periods=1)
    ends = np.column_stack([longer.min(), longer.max()])
    sizes = np.abs(part.features.unscale(readings.raw))
    level = running_mean(sizes, _REACH_OF_A_LEVEL * part.features.reach)
    return Present(
        origins=part.origins,
        actual=part.in_units(ahead(readings.actual, part.origins, part.horizon)),
        simple=np.maximum(part.in_units(_simple_forecast(part)), part.floor),
        lowest=part.in_units(recent.min().to_numpy()[part.origins, None]),
        highest=part.in_units(recent.max().to_numpy()[part.origins, None]),
        doubt=part.features.unit * np.hypot(_past_doubt(part), _known_doubt(part)),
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


def _simple_forecast(part: Origins) -> np.ndarray:
    """The last reading, plus the change that usually follows at this phase."""
    last = part.base("persistence")
    if not part.features.periods:
        return last
    period = min(part.features.periods)
    usual = part.readings.seasons[period][:, 1]
    return last + usual[_same_phase(part, period)] - usual[part.origins, None]


def _past_doubt(part: Origins) -> np.ndarray:
    """How far each held input may have wandered, times its weight in a regression."""
    features = part.features
    ages = part.readings.past_ages[part.origins]
    wandered = np.minimum(np.sqrt(ages, dtype=float) * features.past_changes, 1)
    weights = features.mixing @ part.baselines.input_weights(part.readings)
    return np.sqrt(wandered**2 @ weights**2)


def _known_doubt(part: Origins) -> np.ndarray:
    """A known input that cannot be believed may have any effect that was ever seen."""
    effect = part.features.effect
    in_doubt = ahead(part.readings.known_in_doubt, part.origins, part.horizon)
    return in_doubt * (effect.span if effect else 0.0)
