"""A table, checked and split for forecasting."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import optuna
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting import diagnostics
from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.origins import Origins, forecast_error, window_inputs
from ssa_lib.forecasting.rows import as_table, column_labels, select_rows
from ssa_lib.forecasting.settings import (
    SHORTEST_WINDOW,
    ForecastSettings,
    check_arguments,
    family_of,
    may_hand_over,
    search_space,
)
from ssa_lib.models.examples import Examples, Loss, ahead
from ssa_lib.models.registry import fingerprint
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.objective import Objective
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import Selection, finals
from ssa_lib.pipeline.space import untuned
from ssa_lib.pipeline.splitting import split_rows
from ssa_lib.pipeline.task import Task
from ssa_lib.pipeline.team import Fold, Member
from ssa_lib.search.space import extremes

_FEWEST_TRAINING_ROWS = 30  # beside the horizon
_ADVISED_TRAINING_ROWS = 40  # which leaves room for a window
_FEWEST_ORIGINS = {"training": 15, "validation": 4, "test": 4}
_WINDOWS_IN_TRAINING = 4  # the longest window must fit so many times
_MOST_TABLE_ROWS = 20_000  # that a regressor learns from: a forest grows with them
_VALIDATED_WINDOWS = 2048  # in a trial; twice as many in a final
_VALIDATED_TABLE_ROWS = 8192  # likewise: a row holds one step, and a window all
_BYTES_FOR_A_CELL = 50  # of the table or the forecasts, over a worker's copies
_LEAK_SEARCH_ROWS = 5000
_LEAK_SEARCH_STEPS = 48
_PART_OF_A_SEARCH = (
    "target horizon seed inputs known split recipe layers loss scaling collinear "
    "repair_outliers optimizer epochs"
)


class ForecastTask(Task):
    """One series with its features, search space and origins.

    Every candidate is fitted and scored on the same origins: those with room for the
    longest window. A forecast belongs to a part only if all its targets lie in it.
    """

    def __init__(self, frame: pd.DataFrame, settings: ForecastSettings) -> None:
        check_arguments(settings)
        self.settings = settings
        self.horizon = settings.horizon
        self.search = Search.of(settings)
        self.family = family_of(settings)
        self.fixed = {"epochs": settings.epochs} if self.family.reads_windows else {}
        self.measure = partial(forecast_error, settings.loss)

        table = as_table(frame)
        known = () if settings.known is None else settings.known
        self._read(table, column_labels(table, known))
        n_cells = len(self.rows) * (self.rows.shape[1] + self.horizon)
        self.worker_bytes = _BYTES_FOR_A_CELL * n_cells

        windows = self._window_range()
        self.space = search_space(settings, self.family, windows)
        self.longest_window = min(self.features.lags, windows[1])
        if self.family.reads_windows:
            self.longest_window = max(extremes(self.space["window"]))
        self.origins = {}
        for part, rows in self.parts.items():
            self.origins[part] = self._origins_in(rows.start, rows.stop)
            actual = ahead(self.readings.actual, self.origins[part], self.horizon)
            if np.isfinite(actual).sum(axis=0).min() < _FEWEST_ORIGINS[part]:
                raise self._too_few(part)
        if self.family.reads_windows:
            self.check_network()

    def _read(self, table: pd.DataFrame, known: list[Any]) -> None:
        """Split the rows, and learn the features from the training part."""
        settings = self.settings
        self.rows, grid = select_rows(
            table, settings.target, settings.inputs, known, self.horizon
        )
        target = self.rows.columns.tolist()[0]
        self.parts = split_rows(len(self.rows) - self.horizon, settings.split)
        self.training = self.rows.iloc[: self.parts["training"].stop]
        if len(self.training) < _FEWEST_TRAINING_ROWS + self.horizon:
            raise self._too_few("training")
        if not self.training[target].std() > 0:
            raise InputError(
                f"The target {target!r} never varies in the training part: "
                "drop the rows before it does."
            )
        usual_scaling = "minmax" if settings.recipe == "plain" else "zscore"
        self.features = Features.fit(
            self.training,
            grid,
            target,
            known,
            settings.scaling or usual_scaling,
            settings.collinear,
            settings.repair_outliers,
        )
        self.readings = self.features.transform(self.rows, self.horizon)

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

    def _too_few(self, part: str) -> InputError:
        n_rows = len(self.rows) - self.horizon
        training_share, *later_shares = self.settings.split
        for_training = (_ADVISED_TRAINING_ROWS + self.horizon) / training_share
        for_later = (_FEWEST_ORIGINS["test"] + self.horizon) / min(later_shares)
        needed = int(max(for_training, for_later)) + 1
        remedy = "close the gaps, shorten the window"
        if n_rows < needed:
            remedy = f"give at least {needed} rows"
        return InputError(
            f"{n_rows} rows leave too few complete examples in the {part} part at "
            f"horizon {self.horizon}: {remedy}, or shorten the horizon."
        )

    def _origins_in(self, start: int, stop: int) -> np.ndarray:
        """The origins with an unbroken window, and readings ahead within these rows."""
        warm_up = max([self.features.lags, *self.features.periods]) + 2
        origins = np.arange(max(start - 1, warm_up), stop - self.horizon)
        has_window = self.readings.unbroken[origins] >= self.longest_window
        n_read = np.cumsum(np.isfinite(self.readings.actual))
        has_target = n_read[origins + self.horizon] > n_read[origins]
        return origins[has_window & has_target]

    def sample(self, member: Member) -> Examples:
        origins = self.origins["training"][:1]
        x = window_inputs(
            self.features, self.readings, origins, self.horizon, member.params
        )
        return Examples(x, np.zeros((1, self.horizon), np.float32))

    @cached_property
    def _validation_fold(self) -> tuple[Origins, Origins]:
        """The baselines make their own choices here, once."""
        training = self.origins["training"]
        validation = self.origins["validation"]
        baselines = Baselines.choose(
            self.features, self.readings, training, validation, self.horizon
        )
        learnt = self._training_part(baselines, training)
        return learnt, learnt.at(validation)

    def _training_part(self, baselines: Baselines, origins: np.ndarray) -> Origins:
        part = Origins(self.features, self.readings, baselines, origins)
        part.loss = Loss(self.settings.loss)
        part.learn_spreads(extremes(self.space["base"]))
        if not self.family.reads_windows:
            part.most_examples = _MOST_TABLE_ROWS
        return part

    def _refitted_before(self, stop: int) -> Origins:
        origins = self._origins_in(0, stop)
        chosen = self._validation_fold[0].baselines
        return self._training_part(chosen.refit(self.readings, origins), origins)

    def validation_folds(self, quick: bool) -> list[Fold]:
        training, validation = self._validation_fold
        n_validated = _VALIDATED_WINDOWS
        if not self.family.reads_windows:
            n_validated = _VALIDATED_TABLE_ROWS
            if quick:
                training = training.with_at_most(self.family.trial_rows)
        validation = validation.with_at_most(n_validated if quick else 2 * n_validated)
        return [Fold(training, validation)]

    def test_fold(self) -> Fold:
        training = self._refitted_before(self.parts["test"].start)
        return Fold(training, training.at(self.origins["test"]))

    def all_rows(self) -> Origins:
        return self._refitted_before(self.parts["test"].stop)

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
        _, validation = self._validation_fold
        best_base = min(
            extremes(self.space["base"]),
            key=lambda base: validation.loss.mean(validation.residuals(base)),
        )
        usual = self.family.usual | {"base": best_base, "inputs": "both"}
        return untuned(self.space, usual)

    def actual(self, part: str) -> np.ndarray:
        """The target after each origin of a part, shaped (origin, step ahead)."""
        values = self.rows[self.features.target].to_numpy()
        return ahead(values, self.origins[part], self.horizon)

    def validation_errors(self, selection: Selection) -> pd.Series:
        """Each model's RMSE on the validation part, or its MAE for that loss."""
        actual = self.actual("validation")
        errors = {
            name: self.measure(forecasts - actual)["error"]
            for name, forecasts in selection.validated.items()
        }
        return pd.Series(errors)

    def identity(self) -> dict[str, Any]:
        seen = self.rows.iloc[: self.parts["validation"].stop]
        names = _PART_OF_A_SEARCH.split()
        arguments = {name: getattr(self.settings, name) for name in names}
        return {"table": seen, "network": fingerprint(self.family)} | arguments

    def split_table(self) -> pd.DataFrame:
        """Each part's first and last time, its rows, and the forecasts made in it."""
        lines = {}
        for part, rows in self.parts.items():
            lines[part] = {
                "first": self.rows.index[rows[0]],
                "last": self.rows.index[rows[-1]],
                "rows": len(rows),
                "origins": len(self.origins[part]),
            }
        return pd.DataFrame.from_dict(lines, orient="index")

    def suspicions(self) -> list[str]:
        """A sentence for each input that nearly equals the target's future."""
        rows = self.training.iloc[-_LEAK_SEARCH_ROWS:]
        target = rows[self.features.target]
        stop = min(self.horizon, _LEAK_SEARCH_STEPS) + 1
        past = self.features.past.transform(rows)
        known = self.features.known.transform(rows)
        found = diagnostics.leaking_inputs(past, target, range(1, stop))
        found |= diagnostics.leaking_inputs(known, target, range(stop))
        return [
            f"Input {name!r} nearly equals the target {lead} step(s) later. "
            "Unless it is really known that early, the scores are too good: "
            "leave it out with `inputs`."
            for name, lead in found.items()
        ]
