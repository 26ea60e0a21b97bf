"""Origins of forecasts as examples. An *origin* is the last row that one may read.

A model does not learn the series itself. It learns what a simple forecast, its
*base*, gets wrong. The published recipe has the base "none".
"""

import copy
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.forecasting import format_2
from ssa_lib.forecasting.baselines import NAIVE, Baselines
from ssa_lib.forecasting.cycles import exact_periods
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.inputs import network_rows
from ssa_lib.forecasting.readings import Readings
from ssa_lib.forecasting.step_table import StepTable, running_mean
from ssa_lib.models.examples import Examples, History, Loss, Windows, ahead
from ssa_lib.models.family import Params, State
from ssa_lib.pipeline.team import Member, Part

_SMALLEST_SPREAD = 1e-6  # a base may be exact
_ROUNDING = 1e-9
_CELLS_AT_ONCE = 30_000
_STEPS_LEARNT = 8  # from each window, by a head that reads the step table


def forecast_error(loss: str, errors: np.ndarray, cells: Any = ...) -> dict[str, float]:
    """The RMSE, or the MAE for that loss, of all the errors or of some `cells`."""
    mean = Loss(loss).mean(errors[cells])
    return {"error": mean**0.5 if loss == "mse" else mean}


@dataclass
class Groundwork:
    """What the models of one transform of the target stand on."""

    features: Features
    baselines: Baselines
    spreads: dict[str, float]  # by base: the size of its residuals
    step_spreads: dict[str, np.ndarray]  # and their size at each step ahead

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `asdict`."""
        features = Features.from_plain(plain["features"])
        baselines = Baselines(**plain["baselines"])
        return cls(features, baselines, plain["spreads"], plain["step_spreads"])


class Origins(Part):
    """Some origins of one series. Arrays are scaled, and (origin, step ahead)."""

    floor: np.ndarray

    def __init__(
        self, groundwork: Groundwork, readings: Readings, origins: np.ndarray
    ) -> None:
        self.groundwork = groundwork
        self.features = groundwork.features
        self.baselines = groundwork.baselines
        self.spreads = groundwork.spreads
        self.readings = readings
        self.origins = origins
        self.horizon = self.baselines.horizon
        self.shape = (len(origins), self.horizon)
        self.loss = Loss()
        self.most_examples: int | None = None
        self.issued: np.ndarray | slice = slice(None)  # the places of the examples
        self.gap = 0  # steps ahead that the examples leave out
        self.logged: Origins | None = None  # the same origins, of the logarithm
        self._regressions = self.baselines.regressions(readings, origins)

        # A series that has lately gone below its floor has none.
        features = self.features
        recent = pd.Series(readings.raw).rolling(features.reach, min_periods=1)
        lowest = features.unscale(recent.min().to_numpy()[origins, None])
        broken = lowest < features.floor - features.floor_margin
        self.floor = np.where(broken, -np.inf, features.floor)
        # One that has come down to zero and stayed there has found one.
        last_two = features.unscale(readings.raw[origins[:, None] - [0, 1]])
        sizes = np.abs(np.hstack([last_two, lowest]))
        self.floor[sizes.max(axis=1) < _ROUNDING * features.unit] = 0

    @staticmethod
    def joined(by_transform: dict[str, "Origins"], loss: Loss) -> "Origins":
        """The untransformed origins, which hand a member on if it wants the others."""
        for each in by_transform.values():
            each.loss = loss
        plain = by_transform["none"]
        plain.logged = by_transform.get("log")
        return plain

    def groundworks(self) -> dict[str, Groundwork]:
        """By transform."""
        logged = {"log": self.logged.groundwork} if self.logged else {}
        return {"none": self.groundwork} | logged

    def _seen_by(self, member: Member) -> "Origins":
        wants_log = member.params.get("transform") == "log"
        return self.logged if wants_log and self.logged else self

    def with_at_most(self, n_examples: int) -> Self:
        """The same origins, of which `examples` gives only a random sample."""
        other = copy.copy(self)
        other.most_examples = n_examples
        return other

    def judged_on(self, issued: np.ndarray, gap: int) -> Self:
        """The same origins, of which `examples` gives only the forecasts issued."""
        other = copy.copy(self)
        other.issued = issued
        other.gap = gap
        return other

    def only(self, places: np.ndarray | slice) -> Self:
        """Some of these origins."""
        other = copy.copy(self)
        other.origins = self.origins[places]
        other.shape = (len(other.origins), self.horizon)
        other.floor = self.floor[places]
        regressions = self._regressions.items()
        other._regressions = {name: each[places] for name, each in regressions}
        other.logged = self.logged.only(places) if self.logged else None
        return other

    def in_units(self, values: np.ndarray) -> np.ndarray:
        """Scaled values in the target's units, with the known inputs' effect."""
        effect = ahead(self.readings.effect, self.origins, self.horizon)
        return self.features.unscale(values + effect)

    def base(self, name: str) -> np.ndarray:
        """A simple forecast."""
        if name == "none":
            return np.zeros(self.shape)
        if name == "mean":
            means = running_mean(self.readings.target, self.features.main_period)
            return np.broadcast_to(means[self.origins, None], self.shape)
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
        actual[:, : self.gap] = np.nan
        return (actual - self.base(base)).astype(np.float32)

    def learn_spreads(self, bases: Collection[str]) -> None:
        """Measure the residuals, so that a model sees them at a size of about 1.

        Only these bases can be learnt from afterwards: the others would take memory.
        """
        self._regressions = {
            name: forecasts.astype(np.float32)
            for name, forecasts in self._regressions.items()
            if name in bases
        }
        for base in dict.fromkeys([*bases, "mean"]):
            squares = np.ones((1, self.horizon))
            if base != "none":
                squares = np.maximum(self.residuals(base) ** 2, _SMALLEST_SPREAD**2)
            self.spreads[base] = float(np.nanmean(squares, dtype=float)) ** 0.5
            by_step = pd.DataFrame(squares).mean().ffill().to_numpy(float)
            self.groundwork.step_spreads[base] = np.sqrt(by_step)

    def _spread(self, params: Params) -> np.ndarray | float:
        """One output serves all steps, so it must see each of them at the same size."""
        if _reads_step_table(params):
            return self.groundwork.step_spreads[params["base"]]
        return self.spreads[params["base"]]

    def offset_and_unit(self, params: Params) -> tuple[np.ndarray, np.ndarray | float]:
        """A model's forecast in the target's units is `offset + unit * output`."""
        offset = self.in_units(self.base(params["base"]))
        return offset, self._spread(params) * self.features.unit

    def _table(
        self, params: Params, places: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """A row for each of these cells of the forecasts."""
        base = self.base(params["base"])[places, columns]
        origins = self.origins[places]
        if not _reads_step_table(params):
            return format_2.regressor_rows(
                self.features, self.readings, origins, columns, base
            )
        table = StepTable(self.features, self.readings, origins, columns + 1)
        return table.rows(base, self.spreads["mean"], params)

    def windows(self, params: Params, columns: np.ndarray | None = None) -> Windows:
        """A network's inputs. A head that reads the step table gets these `columns`."""
        readings = self.readings
        inputs = params["inputs"]
        if inputs not in readings.network_rows:
            rows = network_rows(self.features, readings, inputs)
            readings.network_rows[inputs] = rows
        known = readings.known.astype(np.float32)
        rows = readings.network_rows[inputs]
        x = Windows(rows, self.origins, params["window"], known, readings.known_steps)
        if not _reads_step_table(params):
            return x
        if columns is None:
            columns = np.broadcast_to(np.arange(self.horizon), self.shape)
        places = np.repeat(np.arange(len(columns)), columns.shape[1])
        table = self._table(params, places, columns.ravel())
        return replace(x, step_table=table.reshape(*columns.shape, -1))

    def _history(self) -> History:
        """The series, from far enough back for smoothing to have settled."""
        start = max(0, self.origins[0] - self.features.memory)
        values = self.readings.target[start : self.origins[-1] + 1]
        origins = self.origins - start
        periods = self.features.periods
        exact = exact_periods(periods, self.features.grid)
        return History(values, origins, periods, self.horizon, exact)

    def examples(self, member: Member) -> Examples:
        part = self.only(self.issued)._seen_by(member)
        limits = [self.most_examples, member.params.get("most_examples")]
        most = min(filter(None, limits), default=part.shape[0] * part.shape[1])
        if member.family.reads_history:
            return part._history_examples(most)
        if member.family.reads_windows:
            return part._window_examples(member.params, most)
        return part._table_examples(member.params, most)

    def _history_examples(self, most: int) -> Examples:
        recent = self.origins > self.origins[-1] - self.features.memory
        part = self.only(sample(np.flatnonzero(recent), most))
        y = part.residuals("none")
        return Examples(part._history(), y, self.loss, self.features.unit)

    def _scaled_examples(
        self,
        x: np.ndarray | Windows,
        residuals: np.ndarray,
        spreads: np.ndarray | float,
    ) -> Examples:
        y = (residuals / spreads).astype(residuals.dtype)
        unit = spreads * self.features.unit
        return Examples(x, y, self.loss, unit, n_cases=len(self.origins))

    def _window_examples(self, params: Params, most: int) -> Examples:
        part = self.only(sample(np.arange(len(self.origins)), most))
        residuals = part.residuals(params["base"])
        spreads = self._spread(params)
        columns = None
        if _reads_step_table(params) and self.horizon > _STEPS_LEARNT:
            # Evenly spaced steps, which start at random for each window.
            starts = np.random.default_rng(0).random((len(residuals), 1))
            shares = (starts + np.arange(_STEPS_LEARNT)) / _STEPS_LEARNT
            columns = self.gap + (shares * (self.horizon - self.gap)).astype(int)
            residuals = np.take_along_axis(residuals, columns, axis=1)
            spreads = np.take(spreads, columns)
        return self._scaled_examples(part.windows(params, columns), residuals, spreads)

    def _table_examples(self, params: Params, most: int) -> Examples:
        residuals = self.residuals(params["base"])
        cells = sample(np.flatnonzero(np.isfinite(residuals)), most)
        places, columns = np.divmod(cells, self.horizon)
        x = self._table(params, places, columns)
        y = residuals[places, columns, None].astype(float)
        spreads = np.take(self._spread(params), columns[:, None])
        return self._scaled_examples(x, y, spreads)

    def estimates(self, member: Member, state: State) -> np.ndarray:
        part = self._seen_by(member)
        if member.family.reads_history:
            return part.in_units(member.family.predict(state, part._history()))
        n_origins = max(1, _CELLS_AT_ONCE // self.horizon)
        outputs = []
        for start in range(0, len(self.origins), n_origins):
            some = part.only(slice(start, start + n_origins))
            outputs.append(some._outputs(member, state))
        corrections = part._spread(member.params) * np.vstack(outputs).astype(float)
        return part.in_units(part.base(member.params["base"]) + corrections)

    def _outputs(self, member: Member, state: State) -> np.ndarray:
        if member.family.reads_windows:
            return member.family.predict(state, self.windows(member.params))
        places, columns = np.indices(self.shape)
        table = self._table(member.params, places.ravel(), columns.ravel())
        return member.family.predict(state, table).reshape(self.shape)


def _reads_step_table(params: Params) -> bool:
    return params.get("head") == "steps"


def sample(places: np.ndarray, most: int) -> np.ndarray:
    """At most so many of them, in order. Every trial must get the same ones."""
    if len(places) <= most:
        return places
    return np.sort(np.random.default_rng(0).choice(places, most, replace=False))
