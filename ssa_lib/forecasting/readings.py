"""A series and its inputs as the scaled arrays that models read."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ssa_lib.forecasting.cycles import waves


@dataclass
class Readings:
    """Arrays by row. The first five end at the last reading; the rest run on.

    `target`, `actual` and `seasons` are without the known inputs' `effect`.
    """

    raw: np.ndarray  # a short gap holds the last reading, a long one the last period
    target: np.ndarray
    unbroken: np.ndarray  # rows since the last gap too long to fill
    past: np.ndarray
    past_ages: np.ndarray  # rows since each past input, unmixed, had a sound reading
    actual: np.ndarray  # NaN where there was no reading
    seasons: dict[int, np.ndarray]  # by period: the value a period ago, and its mean
    known: np.ndarray
    known_steps: np.ndarray  # the steps ahead at which models read the known inputs
    effect: np.ndarray
    effect_doubt: np.ndarray  # how far it may be off
    clock: dict[str, np.ndarray]  # the share of the day, week and year gone by
    network_rows: dict[str, np.ndarray] = field(default_factory=dict)  # once made

    def waves(self, cycle: str, harmonics: int, rows: np.ndarray) -> np.ndarray:
        """Sines and cosines of a calendar cycle. None, if the series lacks it."""
        if cycle not in self.clock:
            return np.empty((len(rows), 0))
        return waves(self.clock[cycle][rows], harmonics)

    def until(self, stop: int) -> Self:
        """The same, but with no value to learn or to score from row `stop` on."""
        actual = self.actual.copy()
        actual[stop:] = np.nan
        return replace(self, actual=actual)
