"""The rows of a network's window."""

from collections.abc import Iterator

import numpy as np

from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.readings import Readings

_WEEKEND_START = 5 / 7  # of the week
_DAILY_HARMONICS = 2  # a day often has two peaks


def network_rows(features: Features, readings: Readings, inputs: str) -> np.ndarray:
    """A network's input at each row.

    `inputs` is "plain" for the levels alone, "changes" for none of them, or "both".
    """
    columns = _columns(features, readings, inputs)
    return np.column_stack([each.astype(np.float32) for each in columns])


def _columns(
    features: Features, readings: Readings, inputs: str
) -> Iterator[np.ndarray]:
    """One at a time, so that a long table is never copied whole in double precision."""
    n_rows = len(readings.target)
    if inputs != "changes":
        yield readings.target
        yield readings.past
    yield readings.known[:n_rows]
    if inputs == "plain":
        return

    usual_change = features.change or 1
    yield np.diff(readings.target, prepend=readings.target[0]) / usual_change
    for values in readings.past.T:
        yield np.diff(values, prepend=values[0])
    yield from calendar_columns(features, readings, np.arange(n_rows))
    for season in readings.seasons.values():
        usual = season[:, 1]
        how_today_differs = readings.target - usual[:n_rows]
        what_usually_follows = usual[1 : n_rows + 1] - usual[:n_rows]
        yield how_today_differs / usual_change
        yield what_usually_follows / usual_change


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
