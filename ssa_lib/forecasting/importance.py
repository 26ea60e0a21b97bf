"""Which inputs a forecast leans on."""

import numpy as np
import pandas as pd

from ssa_lib.forecasting.fitted import FittedForecaster
from ssa_lib.forecasting.origins import sample

_MOST_ROWS = 10_000  # the latest: over a year of hours
_MOST_VALUES = 10_000  # that are forecast for each input
# Of the rows. A half, a third or a quarter would often be a whole number of years.
_SHARE_MOVED = 0.38


def importance(fitted: FittedForecaster, name: str) -> pd.DataFrame:
    """See `Forecaster.importance`."""
    features = fitted.features
    schedule = fitted.schedule
    steps, n_past = fitted.steps(fitted.rows.iloc[-_MOST_ROWS:])
    steps = steps.iloc[: n_past + fitted.horizon]
    is_issued = schedule.issues_from(steps.index, features.grid)

    def forecasts(table: pd.DataFrame) -> np.ndarray:
        part = fitted.latest_origins(table, n_past)
        issued = np.flatnonzero(is_issued[part.origins])
        part = part.only(sample(issued, 1 + _MOST_VALUES // fitted.horizon))
        return fitted.own_forecasts(name, part)[:, schedule.gap :]

    # Whole periods keep the time of day, which the calendar would give away anyway.
    period = min(features.periods, default=1)
    shift = period * max(1, round(_SHARE_MOVED * n_past / period))
    elsewhere = np.append(np.roll(range(n_past), shift), range(n_past, len(steps)))
    usual = forecasts(steps)
    lines = []
    for column in [*features.past.columns, *features.known.columns]:
        swapped = steps.copy()
        swapped[column] = steps[column].array[elsewhere]
        move = np.sqrt(np.mean((forecasts(swapped) - usual) ** 2))
        lines.append((features.target, column, move))
    table = pd.DataFrame(lines, columns=["target", "input", "importance"])
    return table.sort_values("importance", ascending=False, ignore_index=True)
