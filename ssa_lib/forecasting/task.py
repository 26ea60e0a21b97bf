"""A series, split for forecasting, and the model to tune on it."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import optuna
import pandas as pd

from ssa_lib.forecasting import diagnostics
from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.origins import Origins, forecast_error, window_inputs
from ssa_lib.forecasting.readings import Readings
from ssa_lib.forecasting.series import Series
from ssa_lib.forecasting.settings import (
    SHORTEST_WINDOW,
    ForecastSettings,
    check_arguments,
    family_of,
    may_hand_over,
    search_space,
)
from ssa_lib.models.examples import Examples, Loss, ahead
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.objective import Objective
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import Selection, finals
from ssa_lib.pipeline.space import untuned
from ssa_lib.pipeline.task import Task
from ssa_lib.pipeline.team import Fold, Member
from ssa_lib.search.space import extremes

_FEWEST_ORIGINS = {"training": 15, "validation": 4, "test": 4}
_FEWEST_FOR_THE_LAST_STEP = 5  # training examples, in a short series
_WINDOWS_IN_TRAINING = 4  # the longest window must fit so many times
_MOST_TRAINING_CELLS = 2_000_000  # origins times steps: more add memory, not skill
_FEWEST_KEPT_ORIGINS = 8192
_MOST_TABLE_ROWS = 20_000  # that a regressor learns from: a forest grows with them
_VALIDATED_WINDOWS = 2048  # in a trial; twice as many in a final
_VALIDATED_TABLE_ROWS = 8192  # likewise: a row holds one step, and a window all
_BYTES_FOR_A_CELL = 50  # of the table or the forecasts, over a worker's copies
_PART_OF_A_SEARCH = (
    "target horizon seed inputs known split recipe layers loss scaling collinear "
    "repair_outliers optimizer epochs"
)


class ForecastTask(Task):
    """One series with its features, search space and origins.

    Every candidate is fitted and scored on the same origins: those with room for the
    longest window. A forecast belongs to a part only if all its targets lie in it. A
    short series has too few of those, so there the targets beyond the part are hidden.
    """

    def __init__(self, frame: pd.DataFrame, settings: ForecastSettings) -> None:
        check_arguments(settings)
        self.settings = settings
        self.horizon = settings.horizon
        self.search = Search.of(settings)
        self.family = family_of(settings)
        self.fixed = {"epochs": settings.epochs} if self.family.reads_windows else {}
        self.measure = partial(forecast_error, settings.loss)

        self.series = Series(frame, settings)
        self.rows = self.series.rows
        self.parts = self.series.parts
        self.training = self.series.training
        self.features = Features.fit(
            self.training, self.series.grid, self.series.layout
        )
        self.readings = self.features.transform(self.series.steps, self.horizon)
        self.worker_bytes = _BYTES_FOR_A_CELL * self.series.n_cells

        windows = self._window_range()
        self.space = search_space(settings, self.family, windows)
        self.longest_window = min(self.features.lags, windows[1])
        if self.family.reads_windows:
            self.longest_window = max(extremes(self.space["window"]))
        self._find_origins()
        if self.family.reads_windows:
            self.check_network()

    def _window_range(self) -> tuple[int, int]:
        """The windows worth trying, as far as the rows and their gaps allow."""
        low, high = diagnostics.SHORTEST_WINDOW, diagnostics.LONGEST_WINDOW
        if self.settings.recipe != "plain":
            low, high = diagnostics.window_range(self.training[self.features.target])
        unbroken = self.readings.unbroken[: len(self.training)]
        usual_run = int(np.median(unbroken[unbroken > 0]))
        longest = min(len(self.training) // _WINDOWS_IN_TRAINING, usual_run)
        longest = max(SHORTEST_WINDOW, longest)
        if low >= longest:
            low = max(SHORTEST_WINDOW, longest // 2)
        return low, min(high, longest)

    def _find_origins(self) -> None:
        """Whole forecasts if each part has enough of them, and otherwise any."""
        for steps_needed in (self.horizon, 1):
            self.steps_needed = steps_needed
            self.origins = {
                part: self._origins_in(rows.start, rows.stop)
                for part, rows in self.parts.items()
            }
            counts = {
                part: np.isfinite(self.actual(part)).sum(0) for part in self.parts
            }
            short = [
                part
                for part, fewest in _FEWEST_ORIGINS.items()
                if counts[part][: self.steps_needed].min() < fewest
            ]
            if counts["training"].min() < _FEWEST_FOR_THE_LAST_STEP:
                short.insert(0, "training")
            if not short:
                return
        raise self.series.too_few(short[0])

    def _origins_in(self, start: int, stop: int) -> np.ndarray:
        """The origins with an unbroken window, and readings ahead within these rows."""
        warm_up = max([self.features.lags, *self.features.periods]) + 2
        origins = np.arange(max(start - 1, warm_up), stop - self.steps_needed)
        has_window = self.readings.unbroken[origins] >= self.longest_window
        n_read = np.cumsum(np.isfinite(self.readings.actual))
        last = np.minimum(origins + self.horizon, stop - 1)
        has_target = n_read[last] > n_read[origins]
        existed = self.series.times[origins].notna()
        return origins[has_window & has_target & existed]

    def _to_learn_from(self, stop: int) -> np.ndarray:
        """The origins before row `stop` or, of very many, a random sample."""
        origins = self._origins_in(0, stop)
        most = max(_FEWEST_KEPT_ORIGINS, _MOST_TRAINING_CELLS // self.horizon)
        if len(origins) <= most:
            return origins
        return np.sort(np.random.default_rng(0).choice(origins, most, replace=False))

    def actual(self, part: str) -> np.ndarray:
        """The target after each origin of a part, shaped (origin, step ahead)."""
        values = self.series.steps[self.features.target].to_numpy(copy=True)
        values[self.series.times.isna()] = np.nan
        values[self.parts[part].stop :] = np.nan
        return ahead(values, self.origins[part], self.horizon)

    def sample(self, member: Member) -> Examples:
        origins = self.origins["training"][:1]
        x = window_inputs(self.features, self.readings, origins, member.params)
        return Examples(x, np.zeros((1, self.horizon), np.float32))

    @cached_property
    def validation_fold(self) -> tuple[Origins, Origins]:
        """The baselines make their own choices here, once."""
        stop = self.parts["training"].stop
        readings = self.readings.until(stop)
        later_readings = self.readings.until(self.parts["validation"].stop)
        origins = self._to_learn_from(stop)
        later = self.origins["validation"]
        baselines = Baselines.choose(
            self.features, (readings, origins), (later_readings, later), self.horizon
        )
        training = self._training_part(self.features, readings, baselines, origins)
        return training, training.at(later, later_readings)

    def _training_part(
        self,
        features: Features,
        readings: Readings,
        baselines: Baselines,
        origins: np.ndarray,
    ) -> Origins:
        part = Origins(features, readings, baselines, origins)
        part.loss = Loss(self.settings.loss)
        part.learn_spreads(extremes(self.space["base"]))
        if not self.family.reads_windows:
            part.most_examples = _MOST_TABLE_ROWS
        return part

    def features_before(self, stop: int) -> Features:
        """The features, as the rows before `stop` make them."""
        series = self.series
        rows = series.steps.iloc[:stop]
        return Features.fit(rows, series.grid, series.layout, like=self.features)

    def _refitted_before(self, stop: int) -> tuple[Origins, Readings]:
        """The same choices, with every column, scale and weight learnt afresh."""
        features = self.features_before(stop)
        readings = features.transform(self.series.steps, self.horizon)
        earlier = readings.until(stop)
        origins = self._to_learn_from(stop)
        baselines = self.validation_fold[0].baselines.refit(earlier, origins)
        return self._training_part(features, earlier, baselines, origins), readings

    def validation_folds(self, quick: bool) -> list[Fold]:
        training, validation = self.validation_fold
        n_validated = _VALIDATED_WINDOWS
        if not self.family.reads_windows:
            n_validated = _VALIDATED_TABLE_ROWS
            if quick:
                training = training.with_at_most(self.family.trial_rows)
        validation = validation.with_at_most(n_validated if quick else 2 * n_validated)
        return [Fold(training, validation)]

    def test_fold(self) -> Fold:
        training, readings = self._refitted_before(self.parts["test"].start)
        return Fold(training, training.at(self.origins["test"], readings))

    def all_rows(self) -> Origins:
        training, _ = self._refitted_before(self.parts["test"].stop)
        return training

    def baselines(self, fold: Fold) -> dict[str, np.ndarray]:
        assert isinstance(fold.held_out, Origins)
        return fold.held_out.baseline_forecasts()

    def select(
        self, study: optuna.Study, objective: Objective, jobs: Jobs
    ) -> Selection:
        """Finals. If no model was named, whichever validates best is handed over."""
        (fold,) = self.validation_folds(quick=False)
        selection = finals(study, replace(objective, folds=[fold]), jobs, self._usual())
        selection.validated = self.baselines(fold) | selection.validated
        if may_hand_over(self.settings):
            selection.chosen = str(self.validation_errors(selection).idxmin())
        return selection

    def _usual(self) -> dict[str, Any]:
        """The settings that people use without a search, on the best base."""
        _, validation = self.validation_fold
        best_base = min(
            extremes(self.space["base"]),
            key=lambda base: validation.loss.mean(validation.residuals(base)),
        )
        usual = self.family.usual | {"base": best_base, "inputs": "both"}
        return untuned(self.space, usual)

    def validation_errors(self, selection: Selection) -> pd.Series:
        """Each model's RMSE on the validation part, or its MAE for that loss."""
        actual = self.actual("validation")
        errors = {
            name: self.measure(forecasts - actual)["error"]
            for name, forecasts in selection.validated.items()
        }
        return pd.Series(errors)

    def identity(self) -> dict[str, Any]:
        seen = self.series.steps.iloc[: self.parts["validation"].stop]
        names = _PART_OF_A_SEARCH.split()
        arguments = {name: getattr(self.settings, name) for name in names}
        return {"table": seen, "network": self.model_fingerprint()} | arguments

    def split_table(self) -> pd.DataFrame:
        """Each part's first and last time, its rows, and the forecasts made in it."""
        lines = {}
        for part, rows in self.parts.items():
            times = self.series.times[rows.start : rows.stop].dropna()
            lines[part] = {
                "first": times[0],
                "last": times[-1],
                "rows": len(times),
                "origins": len(self.origins[part]),
            }
        return pd.DataFrame.from_dict(lines, orient="index")
