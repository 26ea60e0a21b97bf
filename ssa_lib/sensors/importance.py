"""Which inputs a sensor leans on, and at what delay."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.sensors.fitted import FittedSensor
from ssa_lib.sensors.inputs import widths

MOST_INPUTS = 12  # of each target, whose delays are measured


class Swaps:
    """The typical rows, in which some cells are swapped for another row's."""

    def __init__(self, sensor: FittedSensor) -> None:
        assert sensor.typical is not None
        self.sensor = sensor
        n_rows = len(sensor.typical)
        self.blocks = sensor.typical.reshape(n_rows, sensor.recall.memory.n_blocks, -1)
        self.others = np.random.default_rng(0).permutation(self.blocks)
        self.estimates = sensor.estimates(sensor.typical)
        self.owners = np.repeat(
            np.arange(len(sensor.encoder.columns)), widths(sensor.encoder)
        )

    def move(self, number: int, block: int | slice = slice(None)) -> np.ndarray:
        """The root mean square change in each target, when one input is swapped."""
        swapped = self.blocks.copy()
        columns = self.owners == number
        swapped[:, block, columns] = self.others[:, block, columns]
        estimates = self.sensor.estimates(swapped.reshape(len(swapped), -1))
        return np.sqrt(np.mean((estimates - self.estimates) ** 2, axis=0))


def importance(sensor: FittedSensor, by: str | None) -> pd.DataFrame:
    """See `SoftSensor.importance`."""
    swaps = Swaps(sensor)
    inputs = sensor.encoder.columns
    moves = np.array([swaps.move(number) for number in range(len(inputs))])
    ranks = np.argsort(-moves, axis=0, kind="stable")

    # A block of many rows is shared among them. The batch's totals have no end.
    memory = sensor.recall.memory
    lengths = np.append(memory.lengths, [1] * memory.totals)
    delays = np.array(memory.ends) - (memory.lengths - 1) / 2
    delays = np.append(delays, [np.inf] * memory.totals)
    by_delay = {
        number: np.array([swaps.move(number, block) for block in range(len(delays))])
        for number in np.unique(ranks[:MOST_INPUTS])
    }

    lines: list[tuple[Any, ...]] = []
    for column, target in enumerate(sensor.targets):
        for number in ranks[:, column]:
            which = (target, inputs[number])
            typical = np.nan
            if number in by_delay:
                sizes = by_delay[number][:, column] / lengths
                so_far = np.cumsum(lengths * sizes**2)
                typical = delays[np.argmax(so_far >= so_far[-1] / 2)]
                if by:
                    lines += [
                        (*which, *pair) for pair in zip(sizes, delays, strict=True)
                    ]
            if not by:
                lines.append((*which, moves[number, column], typical))
    return pd.DataFrame(lines, columns=["target", "input", "importance", "delay"])
