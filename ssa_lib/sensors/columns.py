"""A table's used rows as one memory sees them, from which folds are cut."""

import numpy as np

from ssa_lib.pipeline.splitting import Split
from ssa_lib.pipeline.team import Fold
from ssa_lib.search.pareto import shares
from ssa_lib.sensors.memory import Memory
from ssa_lib.sensors.plant_table import PlantTable
from ssa_lib.sensors.recall import Recall
from ssa_lib.sensors.samples import Samples, Scales, spread_out


class Columns:
    """What is believed and how gaps are filled is learnt from the `seen` rows."""

    def __init__(self, plant: PlantTable, memory: Memory, seen: np.ndarray) -> None:
        self.y = plant.y
        self.used = plant.used
        self.shares = shares(plant.settings.weights, len(plant.targets))
        self.recall = Recall.fit(memory, plant.encoder, plant.located, seen)
        self.x = self.recall.filled(plant.located, self.used)

    def training(self, rows: np.ndarray, most: int | None = None) -> Samples:
        """Rows of the table to learn from, scaled by their own means and deviations."""
        scales = Scales.fit(self.x[np.searchsorted(self.used, rows)], self.y[rows])
        return self._samples(rows, scales, most)

    def fold(
        self,
        split: Split,
        most_learnt: int | None = None,
        most_held_out: int | None = None,
    ) -> Fold:
        earlier, later = split
        training = self.training(earlier, most_learnt)
        return Fold(training, self._samples(later, training.scales, most_held_out))

    def _samples(self, rows: np.ndarray, scales: Scales, most: int | None) -> Samples:
        rows = rows[spread_out(self.y[rows], most or len(rows))]
        places = np.searchsorted(self.used, rows)
        samples = Samples(self.recall.memory, scales, self.x, places)
        return samples.with_targets(self.y[rows], self.shares)
