"""What is learnt before any model: the features, the baselines and their errors' size.

It is done afresh for every fold, from the rows before that fold, and by `update`.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.features import Features, Layout
from ssa_lib.forecasting.origins import Groundwork, Origins, sample
from ssa_lib.forecasting.readings import Readings
from ssa_lib.models.examples import Loss
from ssa_lib.pipeline.team import Fold

_MOST_TRAINING_CELLS = 2_000_000  # origins times steps: more add memory, not skill
_FEWEST_KEPT_ORIGINS = 8192


@dataclass
class Learner:
    """The choices that stay the same from one fit to the next."""

    layout: Layout
    horizon: int
    window: int  # rows without a long gap, that must lead up to an origin
    steps_needed: int  # of a forecast, that must lie within the rows learnt from
    loss: str
    bases: list[str]
    transforms: list[str]

    def origins_in(
        self, features: Features, readings: Readings, rows: range, steps_needed: int
    ) -> np.ndarray:
        """The origins with an unbroken window, and readings ahead within `rows`."""
        origins = np.arange(
            max(rows.start - 1, features.warm_up), rows.stop - steps_needed
        )
        has_window = readings.unbroken[origins] >= self.window
        n_read = np.cumsum(np.isfinite(readings.actual))
        last = np.minimum(origins + self.horizon, rows.stop - 1)
        has_target = n_read[last] > n_read[origins]
        return origins[has_window & has_target]

    def to_learn_from(
        self, features: Features, readings: Readings, stop: int
    ) -> np.ndarray:
        """The origins before row `stop` or, of very many, a random sample."""
        origins = self.origins_in(features, readings, range(stop), self.steps_needed)
        most = max(_FEWEST_KEPT_ORIGINS, _MOST_TRAINING_CELLS // self.horizon)
        return sample(origins, most)

    def fold(
        self,
        steps: pd.DataFrame,
        stop: int,
        later: np.ndarray,
        end: int,
        like: tuple[Features, Baselines],
    ) -> Fold:
        """Learn from the rows before `stop`, to forecast from the `later` origins.

        No value is scored from row `end` on. The periods and the regressions' terms are
        those of `like`. Every column, scale and weight is new.
        """
        chosen_features, chosen_baselines = like
        rows = steps.iloc[:stop]
        plain = Features.fit(rows, chosen_features.grid, self.layout, chosen_features)
        readable = steps.iloc[: later[-1] + 1 + self.horizon]
        training = {}
        held_out = {}
        for transform in self.transforms:
            features = plain.logged(rows) if transform == "log" else plain
            readings = features.transform(readable, self.horizon)
            earlier = readings.until(stop)
            origins = self.to_learn_from(features, earlier, stop)
            baselines = chosen_baselines.refit(earlier, origins)
            groundwork = Groundwork(features, baselines, spreads={}, step_spreads={})
            training[transform] = Origins(groundwork, earlier, origins)
            training[transform].learn_spreads(self.bases)
            held_out[transform] = Origins(groundwork, readings.until(end), later)
        loss = Loss(self.loss)
        return Fold(Origins.joined(training, loss), Origins.joined(held_out, loss))

    def all_rows(
        self, steps: pd.DataFrame, like: tuple[Features, Baselines]
    ) -> Origins:
        """`steps` ends with a horizon of rows to forecast."""
        n_past = len(steps) - self.horizon
        last_origin = np.array([n_past - 1])
        training, _ = self.fold(steps, n_past, last_origin, n_past, like)
        assert isinstance(training, Origins)
        return training

    def only(self, transforms: list[str]) -> "Learner":
        """The same, without the work for any other transform than these and none."""
        kept = [each for each in self.transforms if each in ("none", *transforms)]
        return replace(self, transforms=kept)
