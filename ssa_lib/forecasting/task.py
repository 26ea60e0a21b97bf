"""A series, split for forecasting, and the model to tune on it."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import optuna
import pandas as pd

from ssa_lib.errors import InputError, require_count
from ssa_lib.forecasting import diagnostics
from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.learning import Learner
from ssa_lib.forecasting.origins import Origins, forecast_error
from ssa_lib.forecasting.series import Series
from ssa_lib.forecasting.settings import (
    SHORTEST_WINDOW,
    ForecastSettings,
    check_arguments,
    family_of,
    search_space,
)
from ssa_lib.models.examples import Examples, ahead
from ssa_lib.models.sequence import SequenceFamily
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import Selection, finals
from ssa_lib.pipeline.space import untuned
from ssa_lib.pipeline.task import Task
from ssa_lib.pipeline.team import Fold, Member, stacked
from ssa_lib.search.space import extremes

_FEWEST_ORIGINS = {"training": 15, "validation": 4, "test": 4}
_FEWEST_FOR_THE_LAST_STEP = 5  # training examples, in a short series
_WINDOWS_IN_TRAINING = 4  # the longest window must fit so many times
_MOST_VALIDATION_ORIGINS = 20_000  # the latest; earlier rows are learnt from instead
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
        self.search = Search.of(settings)
        self.measure = partial(forecast_error, settings.loss)

        self.series = Series(frame, settings)
        self.schedule = self.series.schedule
        self.horizon = self.series.horizon
        self.rows = self.series.rows
        self.parts = self.series.parts
        self.training = self.series.training
        self.features = Features.fit(
            self.training, self.series.grid, self.series.layout
        )
        self.readings = self.features.transform(self.series.steps, self.horizon)
        self.worker_bytes = _BYTES_FOR_A_CELL * self.series.n_cells

        self._choose_model()
        self.longest_window = min(self.features.lags, self._window_range()[1])
        if "window" in self.space:
            windows = extremes(self.space["window"])
            require_count("window", min(windows), SHORTEST_WINDOW)
            self.longest_window = max(windows)
        self.learner = Learner(
            layout=self.series.layout,
            horizon=self.horizon,
            window=self.longest_window,
            steps_needed=self.horizon,
            loss=settings.loss,
            bases=list(extremes(self.space["base"])),
            transforms=self._transforms(),
        )
        self._is_issued = self.schedule.issues_from(
            self.series.steps.index, self.series.grid
        )
        self._find_origins()
        self._start_test_at_an_issue()
        if self.family.reads_windows:
            self.check_network()

    def _choose_model(self) -> None:
        """Set the family, its space, and the parameters that are not searched."""
        settings = self.settings
        self.family = family_of(settings)
        self.space = search_space(settings, self.family, self._window_range())
        self.fixed = {"head": "steps", "inputs": "both"}
        self.fixed["most_examples"] = self.family.final_rows
        if isinstance(self.family, SequenceFamily):
            self.fixed = {"epochs": settings.epochs}
            if self.family.has_step_head and settings.recipe != "plain":
                self.fixed["head"] = "steps"

    def _transforms(self) -> list[str]:
        return ["none"]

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
            self.learner.steps_needed = steps_needed
            self.origins = {
                part: self.origins_in(rows, steps_needed)
                for part, rows in self.parts.items()
            }
            latest = self.origins["validation"][-_MOST_VALIDATION_ORIGINS:]
            self.origins["validation"] = latest
            counts = {
                part: np.isfinite(self.actual(part)).sum(0) for part in self.parts
            }
            short = [
                part
                for part, fewest in _FEWEST_ORIGINS.items()
                if counts[part][:steps_needed].min() < fewest
            ]
            if counts["training"].min() < _FEWEST_FOR_THE_LAST_STEP:
                short.insert(0, "training")
            if not short:
                return
        raise self.series.too_few(short[0])

    def _start_test_at_an_issue(self) -> None:
        """Refuse a part in which too few forecasts are issued and can be scored."""
        for part in ("validation", "test"):
            scored = self.actual(part)[self.issued_cells(part)]
            n_scored = np.isfinite(scored).any(axis=1).sum()
            if n_scored < _FEWEST_ORIGINS[part]:
                raise InputError(
                    f"The {part} part has {n_scored} issued forecasts that can be "
                    f"scored, and needs {_FEWEST_ORIGINS[part]}: give more rows, or "
                    "give that part more of them with test_from or split."
                )
        self.origins["test"] = self.origins["test"][self.issued("test")[0] :]

    def issued(self, part: str) -> np.ndarray:
        """The places, among a part's origins, of those from which forecasts are issued.

        The others serve too: the guard and the intervals learn from their errors.
        """
        return np.flatnonzero(self._is_issued[self.origins[part]])

    def issued_cells(self, part: str) -> tuple[np.ndarray, slice]:
        """What is issued, as an index into the forecasts from a part's origins."""
        return self.issued(part), slice(self.schedule.gap, None)

    def origins_in(self, rows: range, steps_needed: int) -> np.ndarray:
        """The origins of forecasts for these rows. A skipped hour is no origin."""
        learner = self.learner
        origins = learner.origins_in(self.features, self.readings, rows, steps_needed)
        return origins[self.series.times[origins].notna()]

    def actual(self, part: str) -> np.ndarray:
        """The target after each origin of a part, shaped (origin, step ahead)."""
        values = self.series.steps[self.features.target].to_numpy(copy=True)
        values[self.series.times.isna()] = np.nan
        values[self.parts[part].stop :] = np.nan
        return ahead(values, self.origins[part], self.horizon)

    def sample(self, member: Member) -> Examples:
        training, _ = self.validation[0]
        assert isinstance(training, Origins)
        x = training.only(slice(1)).windows(member.params)
        return Examples(x, np.zeros((1, self.horizon), np.float32))

    @cached_property
    def choices(self) -> tuple[Features, Baselines]:
        """The periods, and the baselines' terms. Every later fit keeps them."""
        stop = self.parts["training"].stop
        readings = self.readings.until(stop)
        origins = self.learner.to_learn_from(self.features, readings, stop)
        validation = self.parts["validation"]
        later_readings = self.readings.until(validation.stop)
        later = self.origins["validation"]
        later = later[later >= stop - 1]
        baselines = Baselines.choose(
            self.features, (readings, origins), (later_readings, later), self.horizon
        )
        return self.features, baselines

    def folds(self, part: str, n_folds: int = 1) -> list[Fold]:
        """A part's origins in blocks. Each has the rows up to it to learn from."""
        origins = self.origins[part]
        end = self.parts[part].stop
        issued = self.issued(part)
        groups = np.array_split(issued, min(n_folds, len(issued)))
        return [
            self.learner.fold(self.series.steps, block[0] + 1, block, end, self.choices)
            for block in np.split(origins, [group[0] for group in groups[1:]])
        ]

    @cached_property
    def validation(self) -> list[Fold]:
        """The folds on which every choice is made."""
        return self.folds("validation")

    def features_before(self, stop: int) -> Features:
        """The features, as the rows before `stop` make them."""
        series = self.series
        rows = series.steps.iloc[:stop]
        return Features.fit(rows, series.grid, series.layout, like=self.features)

    def validation_folds(self, quick: bool) -> list[Fold]:
        ((training, validation),) = self.validation
        assert isinstance(training, Origins) and isinstance(validation, Origins)
        n_validated = _VALIDATED_WINDOWS
        if not self.family.reads_windows:
            n_validated = _VALIDATED_TABLE_ROWS
            if quick:
                training = training.with_at_most(self.family.trial_rows)
        validation = validation.with_at_most(n_validated if quick else 2 * n_validated)
        validation = validation.judged_on(self.issued("validation"), self.schedule.gap)
        return [Fold(training, validation)]

    def test_fold(self) -> Fold:
        (fold,) = self.folds("test")
        return fold

    def all_rows(self) -> Origins:
        return self.learner.all_rows(self.series.steps, self.choices)

    def baselines(self, fold: Fold) -> dict[str, np.ndarray]:
        assert isinstance(fold.held_out, Origins)
        return fold.held_out.baseline_forecasts()

    def select(self, study: optuna.Study, objective: Any, jobs: Jobs) -> Selection:
        (fold,) = self.validation_folds(quick=False)
        return finals(study, replace(objective, folds=[fold]), jobs, self._usual())

    def _usual(self) -> dict[str, Any]:
        """The settings that people use without a search, on the best base."""
        _, validation = self.validation[0]
        assert isinstance(validation, Origins)
        cells = self.issued_cells("validation")
        best_base = min(
            extremes(self.space["base"]),
            key=lambda base: validation.loss.mean(validation.residuals(base)[cells]),
        )
        usual = self.family.usual | {"base": best_base, "inputs": "both"}
        return untuned(self.space, usual)

    def validated(self, selection: Selection) -> dict[str, np.ndarray]:
        """Every baseline's and team's forecasts from the validation origins."""
        baselines = stacked([self.baselines(fold) for fold in self.validation])
        return baselines | selection.validated

    def validation_errors(self, selection: Selection) -> pd.Series:
        """Each model's RMSE on the validation part, or its MAE for that loss."""
        actual = self.actual("validation")
        cells = self.issued_cells("validation")
        errors = {
            name: self.measure((forecasts - actual)[cells])["error"]
            for name, forecasts in self.validated(selection).items()
        }
        return pd.Series(errors)

    def identity(self) -> dict[str, Any]:
        seen = self.series.steps.iloc[: self.parts["validation"].stop]
        names = _PART_OF_A_SEARCH.split()
        arguments = {name: getattr(self.settings, name) for name in names}
        for name in ("gap", "issued_at"):  # left out if unused, as in earlier logs
            if value := getattr(self.schedule, name):
                arguments[name] = value
        return {"table": seen, "network": self.model_fingerprint()} | arguments

    def split_table(self) -> pd.DataFrame:
        """Each part's first and last time, its rows, and the forecasts made in it."""
        lines = {}
        for part, rows in self.parts.items():
            times = self.series.times[rows.start : rows.stop].dropna()
            issued = self.issued(part)
            lines[part] = {
                "first": times[0],
                "last": times[-1],
                "rows": len(times),
                "origins": len(self.origins[part] if part == "training" else issued),
            }
        return pd.DataFrame.from_dict(lines, orient="index")
