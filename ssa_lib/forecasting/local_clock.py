"""Days of 23 and 25 hours, for a series whose daily pattern follows the local clock.

The models see every day with the same steps: the skipped hour repeats the reading
before it, and the repeated hour comes once.
"""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.forecasting.rows import past_times
from ssa_lib.tables import Grid

_WEEK = pd.Timedelta(days=7)
CLOCK_CHANGE = 3600  # seconds


def follows_local_clock(series: pd.Series, grid: Grid) -> bool:
    """Whether to work on the local clock. People follow it, and the sun does not.

    In the week after each change, we see which of the two readings a week earlier was
    nearer. If there has been no change yet, we suppose that the series is people's.
    """
    if not grid.zone or not grid.seconds or CLOCK_CHANGE % grid.seconds:
        return False
    clock_times = series.index.tz_localize(None)
    by_clock = series.set_axis(clock_times)[~clock_times.duplicated()]
    same_clock_time = by_clock.reindex(clock_times - _WEEK).to_numpy()
    same_sun = series.reindex(series.index - _WEEK).to_numpy()
    values = series.to_numpy()
    advantage = (values - same_sun) ** 2 - (values - same_clock_time) ** 2
    return bool(np.nansum(advantage) >= 0)


def _on_local_clock(rows: pd.DataFrame, grid: Grid) -> tuple[pd.DataFrame, pd.Index]:
    """The rows by local clock time, and each one's real time: NaT if it was skipped."""
    step = pd.Timedelta(seconds=grid.seconds)
    real = rows.index
    local = real.tz_localize(None)
    skipped = []
    jumps = (real[1:] - real[:-1] == step) & (local[1:] - local[:-1] > step)
    for place in np.flatnonzero(jumps):
        ends = local[place], local[place + 1]
        skipped.append(pd.date_range(*ends, freq=step, inclusive="neither"))

    first_pass = ~local.duplicated()
    kept = local[first_pass]
    times = kept.append(skipped).sort_values()
    steps = rows[first_pass].set_axis(kept).reindex(times, method="ffill")
    real_times = pd.Series(real[first_pass], kept).reindex(times)
    return steps, pd.DatetimeIndex(real_times)


def model_steps(
    rows: pd.DataFrame, target: Any, grid: Grid, local: bool
) -> tuple[pd.DataFrame, pd.Index, int]:
    """The rows as the models see them, each one's real time, and how many are past.

    `rows` ends with those to forecast. On the local clock a few more follow, since a
    repeated hour among those counts once.
    """
    steps, times = rows, rows.index
    if local and grid.seconds:
        spare = grid.after(rows.index[-1], int(CLOCK_CHANGE // grid.seconds))
        steps, times = _on_local_clock(rows.reindex(rows.index.append(spare)), grid)
    return steps, times, len(past_times(steps, target))
