"""What is known at each origin, apart from any model's forecast."""

import numpy as np
import pandas as pd

from ssa_lib.forecasting.guard import Present
from ssa_lib.forecasting.origins import Origins
from ssa_lib.models.examples import ahead


def present_at(part: Origins) -> Present:
    """The guard's view of some origins."""
    readings = part.readings
    n_recent = max([part.features.lags, *part.features.periods])
    recent = pd.Series(readings.target).rolling(n_recent, min_periods=1)
    return Present(
        origins=part.origins,
        actual=part.in_units(ahead(readings.actual, part.origins, part.horizon)),
        simple=np.maximum(part.in_units(_simple_forecast(part)), part.floor),
        lowest=part.in_units(recent.min().to_numpy()[part.origins, None]),
        highest=part.in_units(recent.max().to_numpy()[part.origins, None]),
        doubt=part.features.unit * np.hypot(_past_doubt(part), _known_doubt(part)),
    )


def _simple_forecast(part: Origins) -> np.ndarray:
    """The last reading, plus the change that usually follows at this phase."""
    last = part.base("persistence")
    if not part.features.periods:
        return last
    period = min(part.features.periods)
    usual = part.readings.seasons[period][:, 1]
    origins = part.origins[:, None]
    same_phase = origins + np.arange(part.horizon) % period + 1
    return last + usual[same_phase] - usual[origins]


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
