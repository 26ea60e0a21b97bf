"""Origins of forecasts as examples. An *origin* is the last row that one may read.

A model does not learn the series itself. It learns what a simple forecast, its
*base*, gets wrong. The published recipe has the base "none".
"""

import copy
from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd

from ssa_lib.forecasting.baselines import NAIVE, Baselines
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.inputs import network_rows, regressor_rows
from ssa_lib.forecasting.readings import Readings
from ssa_lib.models.examples import Examples, Loss, Windows, ahead
from ssa_lib.models.family import Params, State
from ssa_lib.pipeline.team import Member, Part

_SMALLEST_SPREAD = 1e-6  # a base may be exact
_TABLE_ROWS_AT_ONCE = 50_000


def forecast_error(loss: str, errors: np.ndarray) -> dict[str, float]:
    """The RMSE, or the MAE for that loss."""
    mean = Loss(loss).mean(errors)
    return {"error": mean**0.5 if loss == "mse" else mean}


def window_inputs(
    features: Features, readings: Readings, origins: np.ndarray, params: Params
) -> Windows:
    """What a network with these parameters reads at each origin."""
    inputs = params["inputs"]
    if inputs not in readings.network_rows:
        readings.network_rows[inputs] = network_rows(features, readings, inputs)
    rows = readings.network_rows[inputs]
    known = readings.known.astype(np.float32)
    return Windows(rows, origins, params["window"], known, readings.known_steps)


class Origins(Part):
    """Some origins of one series. Arrays are scaled, and (origin, step ahead)."""

    floor: np.ndarray

    def __init__(
        self,
        features: Features,
        readings: Readings,
        baselines: Baselines,
        origins: np.ndarray,
    ) -> None:
        self.features = features
        self.readings = readings
        self.baselines = baselines
        self.origins = origins
        self.horizon = baselines.horizon
        self.shape = (len(origins), self.horizon)
        self.loss = Loss()
        self.spreads: dict[str, float] = {}  # by base: the size of its residuals
        self.most_examples: int | None = None
        self._regressions = baselines.regressions(readings, origins)

        # A series that has lately gone below its floor has none.
        recent = pd.Series(readings.raw).rolling(features.reach, min_periods=1)
        lowest = features.unscale(recent.min().to_numpy()[origins, None])
        broken = lowest < features.floor - features.floor_margin
        self.floor = np.where(broken, -np.inf, features.floor)

    def at(self, origins: np.ndarray, readings: Readings) -> "Origins":
        """Later origins of the series, scaled by what was learnt from these."""
        other = Origins(self.features, readings, self.baselines, origins)
        other.loss = self.loss
        other.spreads = self.spreads
        return other

    def with_at_most(self, n_examples: int) -> Self:
        """The same origins, of which `examples` gives only a random sample."""
        other = copy.copy(self)
        other.most_examples = min(n_examples, self.most_examples or n_examples)
        return other

    def in_units(self, values: np.ndarray) -> np.ndarray:
        """Scaled values in the target's units, with the known inputs' effect."""
        effect = ahead(self.readings.effect, self.origins, self.horizon)
        return self.features.unscale(values + effect)

    def base(self, name: str) -> np.ndarray:
        """A simple forecast."""
        if name == "none":
            return np.zeros(self.shape)
        if name in NAIVE:
            return self.baselines.naive(name, self.readings.target, self.origins)
        return self._regressions[name]

    def baseline_forecasts(self) -> dict[str, np.ndarray]:
        """Every baseline in the target's units. The naive ones only repeat readings."""
        forecasts = {}
        for name in NAIVE:
            repeated = self.baselines.naive(name, self.readings.raw, self.origins)
            forecasts[name] = self.features.unscale(repeated)
        for name, values in self._regressions.items():
            forecasts[name] = np.maximum(self.in_units(values), self.floor)
        return forecasts

    def residuals(self, base: str) -> np.ndarray:
        """What is left for a model to learn. NaN where there is no reading."""
        actual = ahead(self.readings.actual, self.origins, self.horizon)
        return (actual - self.base(base)).astype(np.float32)

    def learn_spreads(self, bases: Iterable[str]) -> None:
        """Measure the residuals, so that a model sees them at a size of about 1."""
        for base in bases:
            size = 1.0 if base == "none" else Loss().mean(self.residuals(base)) ** 0.5
            self.spreads[base] = max(_SMALLEST_SPREAD, size)

    def offset_and_unit(self, params: Params) -> tuple[np.ndarray, float]:
        """A model's forecast in the target's units is `offset + unit * output`."""
        offset = self.in_units(self.base(params["base"]))
        return offset, self.spreads[params["base"]] * self.features.unit

    def windows(self, params: Params, chosen: slice | np.ndarray) -> Windows:
        """A network's inputs at some of the origins."""
        return window_inputs(self.features, self.readings, self.origins[chosen], params)

    def _table(self, base: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """A regressor's inputs: a row for each chosen cell of the forecasts."""
        places, columns = np.divmod(cells, self.horizon)
        origins = self.origins[places]
        return regressor_rows(
            self.features, self.readings, origins, columns + 1, base[places, columns]
        )

    def examples(self, member: Member) -> Examples:
        base = member.params["base"]
        wanted = self.residuals(base) / self.spreads[base]
        unit = self.spreads[base] * self.features.unit
        rng = np.random.default_rng(0)  # every trial must get the same sample
        if member.family.reads_windows:
            chosen = np.arange(len(wanted))
            if self.most_examples:
                chosen = rng.permutation(chosen)[: self.most_examples]
            x = self.windows(member.params, chosen)
            return Examples(x, wanted[chosen], self.loss, unit)

        cells = np.flatnonzero(np.isfinite(wanted))
        if self.most_examples and len(cells) > self.most_examples:
            cells = np.sort(rng.choice(cells, self.most_examples, replace=False))
        y = wanted.reshape(-1, 1)[cells].astype(float)
        return Examples(self._table(self.base(base), cells), y, self.loss, unit)

    def estimates(self, member: Member, state: State) -> np.ndarray:
        if member.family.reads_windows:
            x = self.windows(member.params, slice(None))
            outputs = member.family.predict(state, x)
        else:
            outputs = self._table_outputs(member, state)
        offset, unit = self.offset_and_unit(member.params)
        return offset + unit * outputs.astype(float)

    def _table_outputs(self, member: Member, state: State) -> np.ndarray:
        base = self.base(member.params["base"])
        outputs = []
        for start in range(0, base.size, _TABLE_ROWS_AT_ONCE):
            cells = np.arange(start, min(start + _TABLE_ROWS_AT_ONCE, base.size))
            outputs.append(member.family.predict(state, self._table(base, cells)))
        return np.concatenate(outputs).reshape(self.shape)
