"""What a task made of the user's table. The task itself is too large to keep."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.sensors.task import SensorTask

_SPLIT = ["first", "last", "rows"]


@dataclass
class Data:
    """Columns go by their labels in the table."""

    target: Any
    split: pd.DataFrame  # a row for each part
    inputs: list[Any]  # whose past is read
    known: list[Any] = field(default_factory=list)  # in advance
    step: str = ""  # of a forecast, such as "1 hour"


def data_of(task: ForecastTask | SensorTask) -> Data:
    """The target, the split, and the columns that are really used."""
    if isinstance(task, SensorTask):
        return _of_a_sensor(task)
    features = task.features
    return Data(
        target=features.target,
        split=task.split_table()[_SPLIT],
        inputs=list(features.past.columns),
        known=list(features.known.columns),
        step=str(features.grid),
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
    split = pd.DataFrame(lines, list(parts), _SPLIT)
    return Data(plant.targets[0], split, list(plant.encoder.columns))
