"""The rows of a network's window."""

import numpy as np

from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.readings import Readings

_WEEKEND_START = 5 / 7  # of the week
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
    columns += calendar_columns(features, readings, np.arange(n_rows))
    for season in readings.seasons.values():
        usual = season[:, 1]
        how_today_differs = readings.target - usual[:n_rows]
        what_usually_follows = usual[1 : n_rows + 1] - usual[:n_rows]
        columns.append(how_today_differs / usual_change)
        columns.append(what_usually_follows / usual_change)
    return np.column_stack(columns).astype(np.float32)


def calendar_columns(
    features: Features, readings: Readings, rows: np.ndarray
) -> list[np.ndarray]:
    """Waves of each cycle, and a flag for the weekend."""
    columns = []
    for cycle in features.cycles:
        harmonics = _DAILY_HARMONICS if cycle == "day" else 1
        columns.append(readings.waves(cycle, harmonics, rows))
    if "week" in features.cycles:
        columns.append(readings.clock["week"][rows] >= _WEEKEND_START)
    return columns
