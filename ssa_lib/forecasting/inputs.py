"""What the models read: a network a window of rows, and a regressor one row."""

import numpy as np

from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.readings import Readings
from ssa_lib.models.examples import behind

_WEEKEND_START = 5 / 7  # of the week
_NEWEST_LAGS = 6  # that a regressor reads one by one
_DAILY_HARMONICS = 2  # a day often has two peaks


def network_rows(features: Features, readings: Readings, inputs: str) -> np.ndarray:
    """A network's input at each row.

    `inputs` is "plain" for the levels alone, "changes" for none of them, or "both".
    """
    n_rows = len(readings.target)
    levels = np.column_stack([readings.target, readings.past])
    columns = [] if inputs == "changes" else [levels]
    columns.append(readings.known[:n_rows])
    if inputs == "plain":
        return np.column_stack(columns).astype(np.float32)

    usual_change = features.change or 1
    changes = np.diff(levels, axis=0, prepend=levels[:1])
    changes[:, 0] /= usual_change
    columns.append(changes)
    columns += _calendar(features, readings, np.arange(n_rows))
    for season in readings.seasons.values():
        usual = season[:, 1]
        how_today_differs = readings.target - usual[:n_rows]
        what_usually_follows = usual[1 : n_rows + 1] - usual[:n_rows]
        columns.append(how_today_differs / usual_change)
        columns.append(what_usually_follows / usual_change)
    return np.column_stack(columns).astype(np.float32)


def _calendar(
    features: Features, readings: Readings, rows: np.ndarray
) -> list[np.ndarray]:
    columns = []
    for cycle in features.cycles:
        harmonics = _DAILY_HARMONICS if cycle == "day" else 1
        columns.append(readings.waves(cycle, harmonics, rows))
    if "week" in features.cycles:
        columns.append(readings.clock["week"][rows] >= _WEEKEND_START)
    return columns


def regressor_rows(
    features: Features,
    readings: Readings,
    origins: np.ndarray,
    steps: np.ndarray,
    base: np.ndarray,
) -> np.ndarray:
    """A row for each pair of an origin and a step ahead, whose `base` is given.

    The columns describe the time that is forecast, so one regressor with one output
    serves every step. Values of the target are taken relative to the last one.
    """
    times = origins + steps
    now = readings.target[origins]
    recent = behind(readings.target, origins, features.lags) - now[:, None]
    columns = [steps / np.float64(features.lags), now, base - now]
    columns.append(recent[:, -1 - _NEWEST_LAGS : -1])
    columns += [recent.mean(axis=1), recent.std(axis=1)]

    for period, season in readings.seasons.items():
        # Further than a period ahead, the last period's value is not yet known.
        same_phase = origins + (steps - 1) % period + 1
        columns.append(season[same_phase] - now[:, None])
        columns.append(now[:, None] - season[origins])
    columns += _calendar(features, readings, times)

    columns.append(readings.past[origins])
    columns.append(readings.past[origins] - readings.past[origins - 1])
    columns.append(readings.known[times])
    columns.append(readings.known[times] - readings.known[origins])
    return np.column_stack(columns)
