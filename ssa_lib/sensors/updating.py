"""Giving a sensor in use later readings, and laboratory values."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.sensors.drift import Result
from ssa_lib.sensors.fitted import FittedSensor
from ssa_lib.sensors.held import checksums
from ssa_lib.sensors.history import Located
from ssa_lib.sensors.inputs import reported_at, time_order
from ssa_lib.tables.columns import bare_name, find_column, split_numbers


def update(sensor: FittedSensor, table: pd.DataFrame) -> None:
    """Keep the readings, and compare each laboratory value with its estimate."""
    history = sensor.history
    table = table.iloc[time_order(table)]
    readings = _readings(sensor, table)
    values = np.column_stack([_values(table, target) for target in sensor.targets])
    reported = reported_at(table) if history.clock.timed else np.nan
    kept = history.look_up(table, readings)  # refuses rows with no times or batches

    before = history.now
    is_read = np.isfinite(readings).any(axis=1)
    with_readings = history.add(table[is_read], readings[is_read])
    alone = history.look_up(table[~is_read], readings[~is_read])
    # Several new rows show what time it is, whatever a mistyped date has said before.
    if np.count_nonzero(is_read & np.isnan(kept.moments)) <= 1:
        history.now = max(before, history.now)

    from_now_on = np.full(len(table), _just_after(history.now))
    known = np.where(np.isnan(reported), from_now_on, reported)
    _compare(sensor, with_readings, values[is_read], known[is_read])
    _compare(sensor, alone, values[~is_read], known[~is_read])


def _has_any(table: pd.DataFrame, labels: Iterable[Any]) -> bool:
    return not set(map(bare_name, table.columns)).isdisjoint(map(bare_name, labels))


def _readings(sensor: FittedSensor, table: pd.DataFrame) -> np.ndarray:
    """Blanks, if the table holds only laboratory values, and perhaps their age."""
    inputs = sensor.encoder.columns
    measured = [label for label in inputs if label != sensor.history.clock.counter]
    if _has_any(table, measured or inputs):
        return sensor.encoder.numbers(table)
    if not _has_any(table, sensor.targets):
        raise InputError(
            f"The rows have none of the inputs, and none of {sensor.targets}: "
            "give readings, laboratory values, or both."
        )
    return np.full((len(table), sensor.recall.believed.shape[1]), np.nan)


def _values(table: pd.DataFrame, target: Any) -> np.ndarray:
    """NaN wherever the table has no number for the target."""
    if not _has_any(table, [target]):
        return np.full(len(table), np.nan)
    values, _ = split_numbers(table[find_column(table, target)])
    return values


def _just_after(moments: np.ndarray | float) -> np.ndarray:
    return np.nextafter(moments, np.inf)


def _compare(
    sensor: FittedSensor, located: Located, values: np.ndarray, known: np.ndarray
) -> None:
    measured = np.isfinite(values).any(axis=1)
    if n_lost := np.count_nonzero(measured & np.isnan(located.moments)):
        warnings.warn(
            f"{n_lost} laboratory value(s) were not used, as the sensor has no "
            "readings from their time: give them again with those readings, in order.",
            stacklevel=4,
        )
    rows = np.flatnonzero(measured & np.isfinite(located.moments))
    own = sensor.estimates_of(located, rows)
    # A shutdown says nothing of the bias. A frozen one repeats a value, counted once.
    own[sensor.experience.switched_off(located.readings[rows])] = np.nan
    sampled = located.moments[rows]
    known = np.maximum(known[rows], _just_after(sampled))  # none corrects its own row
    for column, drift in enumerate(sensor.drifts):
        # A model is too right about the values that it has learnt from.
        given = checksums(located.readings[rows], values[rows, column])
        own[np.isin(given, sensor.learnt[column]), column] = np.nan
        fields = [known, sampled, located.batches[rows], values[rows, column]]
        results = map(Result, *fields, own[:, column])
        drift.add([each for each in results if np.isfinite(each.value)])
