"""`SoftSensor`: from a table of readings to a tested model that can be taken away."""

from dataclasses import replace
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_choice
from ssa_lib.pipeline import steps
from ssa_lib.pipeline.estimator import Estimator, require_no_y
from ssa_lib.pipeline.selection import ranking
from ssa_lib.search.pareto import pareto_front, shares, topsis
from ssa_lib.sensors import results
from ssa_lib.sensors.blend_task import BlendTask
from ssa_lib.sensors.fitted import FittedSensor
from ssa_lib.sensors.importance import importance
from ssa_lib.sensors.inputs import require_table
from ssa_lib.sensors.settings import SensorSettings, as_list
from ssa_lib.sensors.task import SensorTask
from ssa_lib.sensors.trade_offs import Plant
from ssa_lib.sensors.updating import update
from ssa_lib.sensors.verdict import verdict
from ssa_lib.threads import one_thread

_ONE_ROW = "table.iloc[[0]] for one row"


def _task(table: pd.DataFrame, settings: SensorSettings) -> SensorTask:
    return (BlendTask if settings.model is None else SensorTask)(table, settings)


class SoftSensor(SensorSettings, Estimator):
    """Estimates laboratory values from online readings.

    `fit` searches on validation rows, scores the result once on test rows, and then
    refits it on all rows.

    Args:
        target: The column to estimate, or a list of them. Rows without a value are
            neither fitted nor scored.
        model: By default, the search chooses among ridge regression, the regime SVR
            and boosting, and blends the best. Or one model alone:
            "svr", K-Means++ regimes with a support vector regression each; "bp", a
            small network; "pls"; any scikit-learn regressor; or any `network` of
            `Forecaster`, which reads each row with its `lags` as a window. Each gets
            standardised arrays of inputs and targets.
        group: The column that names each row's batch. Whole batches are then held out.
        inputs: The columns known online. By default, every other usable column.
        lags: How many earlier readings of each input to add, with its total so far in
            the batch if there is a `group`. By default the search chooses the memory,
            and a named `model` has none.
        shuffle: Hold out random rows or batches, not the last. Only for rows that are
            independent samples.
        regimes: The SVR's number of regimes. By default 1 to 6, chosen on validation.
        blend: If False, the default search keeps its best trial alone.
        weights: How much each target counts. Equal by default.
        coverage: The share of laboratory values that an interval should hold.
        sparrow_start: Let a sparrow search choose the BP network's initial weights.
        space: Optuna distributions or fixed values by name, in place of the default
            ones or, for your own model, beside them.
        search_rows: The most training rows that an SVR trial uses.
        epochs: The most epochs for a network that reads windows. A trial gets a third.
        n_trials: Trials of the search.
        seed: On one machine, the same seed gives the same sensor, whatever `n_jobs` is.
        optimizer: Any of `tune`'s.
        options: Further arguments of `tune`, such as `{"n_birds": 30}`.
        timeout: Seconds after which the search starts no new trial.
        storage: A file that logs the search, and from which it resumes.
        n_jobs: Workers. By default one a core, up to 4, as far as memory allows.
        progress: Show a progress bar.

    Attributes:
        scores_: Test errors by model and target. "tuned" is what `predict` gives.
        predictions_: Each model's estimates for the test rows.
        parts_: The part that each row was in.
        best_params_: The winner's parameters.
        study_: The search.
        teams_: For each target, the configurations that are averaged.
        finalists_: The best trials of a blend or a network, trained in full.
        history_: A network's loss after each epoch, if it reads windows.
        targets_: The targets' labels.
        inputs_: The columns used.
        left_out_: The other columns, with the reason.
        reading_: The options with which `read_table` reads a new file like the first.
        settings_: The arguments as they were at `fit`.
    """

    _kind = "SoftSensor"
    _settings_class = SensorSettings
    settings_: SensorSettings

    def check(self, table: pd.DataFrame) -> SensorTask:
        """Raise, without training, any `InputError` that `fit(table)` would."""
        return _task(table, self._copy_settings())

    def fit(self, table: pd.DataFrame, y: None = None) -> Self:
        """Search, test once, and refit. The targets are columns of `table`."""
        require_no_y(y)
        with one_thread():
            task = self.check(table)
        result = steps.run(task)
        with one_thread():
            predictions = results.predictions(task, result)
            self._fitted = results.fitted(task, result)

        self._keep_search(table, task.settings, result)
        plant = task.plant
        self.targets_ = plant.targets
        self.inputs_ = list(plant.encoder.columns)
        self.left_out_ = plant.encoder.left_out
        self.teams_ = results.teams(result.fitted, task)
        self.predictions_ = predictions
        self.scores_ = self.errors()
        self.parts_ = results.parts(plant)
        return self

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each target's estimate, the ends of its interval, and a `flag` of doubts.

        Columns are matched by name. The sensor keeps the rows, as the history of those
        that follow. A missing input or absent history is flagged, and widens the
        interval.
        """
        self._require_fitted()
        require_table(rows, "rows", _ONE_ROW)
        return self._fitted.predict(rows)

    def update(self, rows: pd.DataFrame) -> Self:
        """Take later readings and laboratory values, which may come apart and late.

        The values correct the bias of later estimates, and set their intervals. A value
        counts from the time in a column "reported", or else after the latest row given.
        """
        self._require_format_4("update")
        require_table(rows, "rows", _ONE_ROW)
        update(self._fitted, rows)
        return self

    def drift(self) -> pd.DataFrame:
        """Each laboratory value that `update` took, beside what had been estimated."""
        self._require_format_4("drift")
        return results.drift(self._fitted)

    def importance(self, by: str | None = None) -> pd.DataFrame:
        """How far the estimate moves when an input is taken from another row.

        There is a line for each target and input, with the `delay`, in rows, around
        which that input acts. `by="delay"` gives a line for each delay.
        """
        self._require_format_4("importance")
        require_choice("by", by, [None, "delay"])
        return importance(self._fitted, by)

    def _require_format_4(self, method: str) -> None:
        self._require_fitted()
        if not self._fitted.drifts:
            raise InputError(
                f"This sensor was saved without what `{method}` needs: fit it again."
            )

    def errors(self, by: str | None = None) -> pd.DataFrame:
        """Test errors by model and target, and by "batch", "regime" or "segment"."""
        self._require_fitted()
        require_choice("by", by, [None, "batch", "regime", "segment"])
        return results.errors(self.predictions_, by)

    def verdict(self) -> str:
        """How the sensor did against the best baseline, and what to be wary of."""
        self._require_fitted()
        n_inputs = len(self.inputs_)
        return verdict(
            self.predictions_, self.parts_, n_inputs, self.left_out_, self.settings_
        )

    def size_front(
        self, table: pd.DataFrame, n_trials: int = 200, weights: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Trade validation `error` against `size` with NSGA-II.

        Trial 0 is the best trial of `fit`. Returns the Pareto front of the same
        `table`, ranked by TOPSIS with `weights` for error and size.
        """
        self._require_fitted()
        objectives = ["error", "size"]
        shares(weights, len(objectives))  # refuses bad weights before the search
        search: dict[str, Any] = {"optimizer": "nsga2", "n_trials": n_trials}
        search |= {"options": None, "timeout": None, "storage": None}
        task = _task(table, replace(self.settings_, **search))
        study = steps.search_only(task, first=[ranking(self.study_)[0].params])
        front = pareto_front(study, objectives).astype({"size": int})
        return topsis(front, objectives, weights=weights)

    def settings_front(
        self,
        table: pd.DataFrame,
        maximize: Any = (),
        minimize: Any = (),
        *,
        vary: Any = None,
        constraints: dict[Any, Any] | None = None,
        n_trials: int = 600,
        weights: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Search the inputs with NSGA-II for the best trade-offs, ranked by TOPSIS.

        Args:
            table: The real rows that each setting must lie near, and whose range of
                each target its estimates must keep to.
            maximize: Targets or numeric inputs that should be high.
            minimize: Those that should be low.
            vary: The inputs that can be set, all by default. The rest keep their
                values in the most central real row that meets the constraints.
            constraints: By name, `(low, high)` for a target or numeric input, with
                None for no limit, or one value at which an input is held.
            n_trials: Trials of the search.
            weights: For TOPSIS, in the order of `maximize` and then `minimize`.
        """
        self._require_fitted()
        settings = self.settings_
        maximize = as_list(maximize)
        minimize = as_list(minimize)
        if not maximize + minimize:
            raise InputError(
                "Settings cannot be searched: name what to maximize or minimize."
            )
        if settings.lags:
            self._require_format_4("settings_front")
        vary = self.inputs_ if vary is None else as_list(vary)
        plant = Plant(
            self._fitted.at_settings,
            self.inputs_,
            self.targets_,
            settings.seed,
            settings.progress,
        )
        limits = {} if constraints is None else constraints
        with one_thread():
            return plant.front(
                table, maximize, minimize, vary, limits, n_trials, weights
            )

    def _fitted_state(self) -> dict[str, Any]:
        return self._fitted.as_plain()

    def _restore(self, state: dict[str, Any]) -> None:
        self._fitted = FittedSensor.from_plain(state)
