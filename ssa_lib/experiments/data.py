"""What a task made of the user's table. The task itself is too large to keep."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting import public_holidays
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.sensors.task import SensorTask

_SPLIT = ["first", "last", "rows"]


@dataclass
class Data:
    """Columns go by their labels in the table."""

    target: Any
    split: pd.DataFrame  # a row for each part
    inputs: list[Any]  # whose past is read
    n_folds: int  # of the validation
    n_tested: int  # readings of the target, in the test part
    n_missing: int  # readings of the target; for a sensor, rows in no part
    n_missing_inputs: int
    reading: dict[str, Any] = field(default_factory=dict)  # options of `read_table`
    # Of a forecast:
    known: list[Any] = field(default_factory=list)  # in advance, of the user's columns
    rules: list[str] = field(default_factory=list)  # of the calendar, that were found
    cycles: list[str] = field(default_factory=list)  # of the calendar
    step: str = ""  # such as "1 hour"
    first_validated: Any = None  # an origin
    suspicions: list[str] = field(default_factory=list)  # of inputs from the future
    # Of a sensor:
    learns_from_later: bool = False  # in some validation fold
    reach: int = 0  # the earlier rows that it can read
    totals: bool = False  # whether it can read the sums since the batch began


def data_of(task: ForecastTask | SensorTask, frame: pd.DataFrame) -> Data:
    """The target, the split, and the columns that are really used."""
    data = _of_a_sensor(task) if isinstance(task, SensorTask) else _of_a_forecast(task)
    data.reading = frame.attrs.get("reading", {})
    return data


def _of_a_forecast(task: ForecastTask) -> Data:
    features = task.features
    series = task.series
    test = task.parts["test"]
    is_real = series.times[: test.stop].notna()  # an hour that the clock skips is not
    missing = series.steps.iloc[: test.stop][is_real].isna()
    split = task.split_table()[_SPLIT]
    tested = missing[features.target].tail(split["rows"]["test"])
    holidays = public_holidays.COLUMNS if task.settings.holidays else ()
    ours = [*holidays, *series.rules.names]
    others = [*features.past.columns, *features.known.columns]
    return Data(
        target=features.target,
        split=split,
        inputs=list(features.past.columns),
        n_folds=len(task.validation),
        n_tested=int((~tested).sum()),
        n_missing=int(missing[features.target].sum()),
        n_missing_inputs=int(missing[others].to_numpy().sum()),
        known=[name for name in features.known.columns if name not in ours],
        rules=series.rules.names,
        cycles=features.cycles,
        step=str(features.grid),
        first_validated=series.times[task.origins["validation"][0]],
        suspicions=series.suspicions(features.past, features.known),
    )


def _of_a_sensor(task: SensorTask) -> Data:
    plant = task.plant
    if len(plant.targets) > 1:
        raise InputError(
            f"target={plant.targets!r} is several columns, and an experiment scores "
            "one: run an experiment for each."
        )
    labels = plant.table.index
    parts = {"training and validation": plant.development, "test": plant.test}
    lines = [(labels[rows[0]], labels[rows[-1]], len(rows)) for rows in parts.values()]
    inputs = list(plant.encoder.columns)
    return Data(
        target=plant.targets[0],
        split=pd.DataFrame(lines, list(parts), _SPLIT),
        inputs=inputs,
        n_folds=len(task.folds),
        n_tested=len(plant.test),
        n_missing=len(labels) - len(plant.development) - len(plant.test),
        n_missing_inputs=int(np.isnan(plant.readings[plant.used]).sum()),
        learns_from_later=any(kept.max() > held.min() for kept, held in task.folds),
        reach=task.memory.reach,
        totals=task.memory.totals,
    )
