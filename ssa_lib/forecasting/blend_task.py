"""The default task: a search over families and features, on rolling origins."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ssa_lib.forecasting.intervals import evidence
from ssa_lib.forecasting.origins import Origins, forecast_error, sample
from ssa_lib.forecasting.settings import PARAMETER_CHOICES, SHORTEST_WINDOW
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.models.family import Params, Space
from ssa_lib.models.registry import FAMILIES
from ssa_lib.models.sequence import require_rates
from ssa_lib.pipeline.blend import BlendObjective, blend, finalists, trained_in_full
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.selection import Selection
from ssa_lib.pipeline.space import fixed_at, untuned, with_changes
from ssa_lib.pipeline.team import Fold
from ssa_lib.search.space import extremes

_NAMES = ("linear", "smoothing", "gp", "boosting", "dense", "lstm")
BLENDED = {name: FAMILIES[name] for name in _NAMES}
_CHOICES = {
    "family": _NAMES,
    "transform": ("none", "log"),
    "past_inputs": (True, False),
}
_USUAL = {"transform": "none", "base": "linear", "inputs": "changes"}
_STARTS: list[Params] = [  # the first trials: each family as one would use it untuned
    {"family": "linear", "inputs": "both", "penalty": 100.0},
    {"family": "smoothing", "transform": "log", "drift": 1.0},
    {"family": "boosting"},
    {"family": "linear", "base": "mean", "past_inputs": False},
    {"family": "lstm", "units": 24},
    {"family": "dense", "base": "mean"},
    {"family": "gp", "transform": "log"},
    {"family": "linear", "transform": "log", "inputs": "both", "penalty": 100.0},
    {"family": "boosting", "base": "mean", "past_inputs": False, "trees": 100},
]
_LSTM_EPOCHS = 4
_LSTM_BATCH = 64
# A short series reaches back into its training part, to be validated on so much.
_VALIDATION_ROWS = 600
_VALIDATION_PERIODS = 14
# A short series learns most from each new row, and is cheap to refit. So a part has so
# many folds, over the fourth root of the rows: for the test, 9 at 80 and 3 at 8,760.
_FOLDS = {"validation": 13, "test": 27}
_CELLS_IN_ALL_FOLDS = 40_000_000  # 80 days of a year of hours, in about 0.7 GB
_TRIAL_CELLS = 8192  # of the forecasts, on which a trial is judged


class BlendTask(ForecastTask):
    """No model was named, so the sparrows choose among the families."""

    def _choose_model(self) -> None:
        settings = self.settings
        self.family = BLENDED["linear"]  # the first trial's
        self.fixed = {"epochs": min(settings.epochs, _LSTM_EPOCHS), "head": "steps"}
        self.fixed["look_alikes"] = True  # older saved models have no such columns
        choices = PARAMETER_CHOICES | _CHOICES
        defaults = self._default_space()
        self.space = with_changes(defaults, settings.space, lambda _: False, choices)
        require_rates({name: extremes(each)[-1] for name, each in self.space.items()})

        usual = _USUAL | {"past_inputs": True}
        for name in ("smoothing", "gp", "boosting", "dense"):
            usual |= BLENDED[name].usual
        self.starts = [untuned(self.space, usual | start) for start in _STARTS]

    def _default_space(self) -> Space:
        transforms = ["none", "log"]
        if self.training[self.features.target].min() < 0:
            transforms = ["none"]
        past_inputs = [True, False] if self.features.past.columns else [True]
        longest = min(self.features.lags, self._window_range()[1])
        return {
            "family": CategoricalDistribution(_NAMES),
            "transform": CategoricalDistribution(transforms),
            "base": CategoricalDistribution(["linear", "mean"]),
            "inputs": CategoricalDistribution(["both", "changes"]),
            "past_inputs": CategoricalDistribution(past_inputs),
            **BLENDED["smoothing"].space,
            **BLENDED["gp"].space,
            **BLENDED["boosting"].space,
            **BLENDED["dense"].space,  # the linear model and the LSTM read these too
            "window": IntDistribution(max(SHORTEST_WINDOW, longest // 4), longest),
            "layers": fixed_at(self.settings.layers),
            "batch_size": IntDistribution(_LSTM_BATCH, _LSTM_BATCH),
            "dropout": FloatDistribution(0, 0),
        }

    def _transforms(self) -> list[str]:
        """The baselines always need the target as it is."""
        return list(dict.fromkeys(["none", *extremes(self.space["transform"])]))

    def _find_origins(self) -> None:
        """The validation origins reach back, as far as half of the usable rows.

        The first fold must still have some values of each column that the user named.
        """
        super()._find_origins()
        self.learner.steps_needed = 1  # the newest rows say the most
        validation = self.parts["validation"]
        wanted = max(_VALIDATION_ROWS, _VALIDATION_PERIODS * self.features.main_period)
        if len(validation) >= wanted:
            return
        usable = np.concatenate([self.origins["training"], self.origins["validation"]])
        middle = usable[len(usable) // 2] + self.horizon
        layout = self.series.layout
        named = self.series.steps[[*layout.named, *layout.known]]
        begun = named.notna().cummax().all(axis=1).argmax() + self.features.lags
        start = min(validation.start, max(middle, begun, validation.stop - wanted))
        self.origins["validation"] = self.origins_in(range(start, validation.stop), 1)

    def _n_folds(self, part: str) -> int:
        n_rows = self.parts["test"].stop
        return max(1, round(_FOLDS[part] / n_rows**0.25))

    @cached_property
    def validation(self) -> list[Fold]:
        return self.folds("validation", self._n_folds("validation"))

    def test_folds(self) -> list[Fold]:
        """A daily forecast is refitted before each issue, as far as memory allows."""
        n_folds = self._n_folds("test")
        if self.schedule.issued_at:
            n_folds = max(n_folds, _CELLS_IN_ALL_FOLDS // self.series.n_cells)
        return self.folds("test", n_folds)

    def _objective(
        self, folds: list[Fold], actual: np.ndarray, cells: tuple[Any, slice]
    ) -> BlendObjective:
        search = self.search
        return BlendObjective(
            BLENDED,
            folds,
            actual,
            partial(forecast_error, self.settings.loss, cells=cells),
            self.fixed,
            search.seed,
            search.with_size,
        )

    def objective(self) -> BlendObjective:
        """A trial is judged on a sample of the forecasts issued for validation."""
        origins = self.origins["validation"]
        issued, steps = self.issued_cells("validation")
        judged = sample(origins[issued], max(1, _TRIAL_CELLS // self.horizon))
        folds = []
        for training, held_out in self.validation:
            assert isinstance(held_out, Origins)
            places = np.flatnonzero(np.isin(held_out.origins, judged))
            if len(places):
                folds.append(Fold(training, held_out.only(places)))
        actual = self.actual("validation")[np.isin(origins, judged)]
        return self._objective(folds, actual, (slice(None), steps))

    def select(self, study: optuna.Study, objective: object, jobs: Jobs) -> Selection:
        cells = self.issued_cells("validation")
        in_full = self._objective(self.validation, self.actual("validation"), cells)
        in_full.quick = False
        steps = np.arange(1, self.horizon + 1)
        n_independent = evidence(len(self.origins["validation"]), steps)
        trained = trained_in_full(finalists(study, len(self.starts)), in_full, jobs)
        selection = blend(trained, in_full, n_independent)
        members = [each for team in selection.teams.values() for each in team]
        self.learner = self.learner.only([each.params["transform"] for each in members])
        return selection

    def model_fingerprint(self) -> str:
        return "a blend of families"
