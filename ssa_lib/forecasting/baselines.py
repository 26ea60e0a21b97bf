"""The simple forecasts: rivals that a model must beat, and bases that it corrects."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.readings import Readings
from ssa_lib.forecasting.regression import (
    AT_ONCE,
    HoldOut,
    NormalEquations,
    Recipe,
    Sample,
    design,
)
from ssa_lib.models.examples import Loss, ahead

NAIVE = ("persistence", "seasonal_naive")
_RIDGE_GROUPS = ("newest", "level", "recent", "calendar")
_EARLY_SHARE = 0.75  # of the training part, for a hold-out of its own


def seasonal_naive(
    values: np.ndarray, origins: np.ndarray, horizon: int, period: int
) -> np.ndarray:
    """Repeat the last `period` values. A period of 1 is persistence."""
    offsets = np.arange(horizon) % period + 1 - period
    return values[np.maximum(origins[:, None] + offsets, 0)]


@dataclass
class Baselines:
    """The simple forecasts of one series, scaled and shaped (origin, step ahead).

    "ridge" is the usual regression on lags and the calendar. "linear" adds seasonal
    terms and the other inputs. One hold-out chooses among those noisily, so it averages
    three regressions: with every term, with the terms that help on the validation
    part, and with those that help late in the training part.
    """

    horizon: int
    lags: int
    season: int
    recipes: dict[str, list[Recipe]]
    weights: dict[str, np.ndarray]

    @classmethod
    def choose(
        cls, features: Features, training: Sample, validation: Sample, horizon: int
    ) -> Self:
        """Fit on the training origins, making the choices on held-out ones."""
        lags = features.lags
        readings, origins = training
        first, last = np.split(origins, [int(len(origins) * _EARLY_SHARE)])
        early = HoldOut((readings, first), (readings, last), horizon, lags).pruned()
        late = HoldOut(training, validation, horizon, lags)
        _, ridge = late.best(_RIDGE_GROUPS)
        _, every_term = late.best(late.groups)
        recipes = {"ridge": [ridge], "linear": [every_term, late.pruned(), early]}
        weights = {name: late.equations.solve(recipes[name]) for name in recipes}

        readings, origins = validation
        actual = ahead(readings.actual, origins, horizon)

        def naive_mse(period: int) -> float:
            forecasts = seasonal_naive(readings.target, origins, horizon, period)
            return Loss().mean(forecasts - actual)

        season = min(features.periods or [1], key=naive_mse)
        return cls(horizon, lags, season, recipes, weights)

    def refit(self, readings: Readings, origins: np.ndarray) -> Self:
        """The same choices, fitted on other origins."""
        equations = NormalEquations(readings, origins, self.horizon, self.lags)
        weights = {name: equations.solve(self.recipes[name]) for name in self.recipes}
        return replace(self, weights=weights)

    def naive(self, name: str, values: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """The forecasts of "persistence" or "seasonal_naive"."""
        period = 1 if name == "persistence" else self.season
        return seasonal_naive(values, origins, self.horizon, period)

    def input_weights(self, readings: Readings) -> np.ndarray:
        """How the linear forecast moves with each past input's latest value."""
        _, groups = design(readings, np.array([1]), self.horizon, self.lags)
        of_inputs = self.weights["linear"][:-1][groups == "inputs"]
        level, last_change, _ = np.split(of_inputs, 3)
        return level + last_change

    def regressions(
        self, readings: Readings, origins: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The forecasts of "ridge" and "linear": the last value, plus a change."""
        last = self.naive("persistence", readings.target, origins)
        forecasts = {name: last.copy() for name in self.weights}
        for start in range(0, len(origins), AT_ONCE):
            some = slice(start, start + AT_ONCE)
            x, _ = design(readings, origins[some], self.horizon, self.lags)
            for name, weights in self.weights.items():
                forecasts[name][some] += x @ weights[:-1] + weights[-1]
        return forecasts
