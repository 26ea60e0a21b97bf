"""`SoftSensor`: from a table of readings to a tested model that can be taken away."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_choice
from ssa_lib.pipeline import steps
from ssa_lib.pipeline.estimator import (
    Estimator,
    require_no_y,
    team_as_plain,
    team_from_plain,
)
from ssa_lib.pipeline.selection import ranking
from ssa_lib.pipeline.team import predict
from ssa_lib.search.pareto import pareto_front, shares, topsis
from ssa_lib.sensors import results
from ssa_lib.sensors.history import History
from ssa_lib.sensors.inputs import Inputs, time_order
from ssa_lib.sensors.region import Region
from ssa_lib.sensors.samples import Samples, Scales
from ssa_lib.sensors.settings import SensorSettings, as_list
from ssa_lib.sensors.task import SensorTask
from ssa_lib.sensors.trade_offs import Plant
from ssa_lib.sensors.verdict import verdict
from ssa_lib.tables import Encoder
from ssa_lib.threads import one_thread


class SoftSensor(SensorSettings, Estimator):
    """Estimates laboratory values from online readings.

    `fit` searches on validation rows, scores the result once on test rows, and then
    refits it on all rows.

    Args:
        target: The column to estimate, or a list of them. Rows without a value are
            neither fitted nor scored.
        model: "svr", K-Means++ regimes with a support vector regression each; "bp", a
            small network; "pls"; any scikit-learn regressor; or any `network` of
            `Forecaster`, which reads each row with its `lags` as a window. Each gets
            standardised arrays of inputs and targets.
        group: The column that names each row's batch. Whole batches are then held out.
        inputs: The columns known online. By default, every other usable column.
        lags: How many earlier readings of each input to add, with its total so far in
            the batch if there is a `group`. The sensor then keeps the rows that it is
            given, as the history of those that follow.
        shuffle: Hold out random rows or batches, not the last. Only for rows that are
            independent samples.
        regimes: The SVR's number of regimes. By default 1 to 6, chosen on validation.
        blend: Average the SVR's winner with close trials and a cautious default, and
            let PLS win a tie.
        weights: How much each target counts. Equal by default.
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
        finalists_: The best trials of a network that reads windows, trained in full.
        history_: That network's loss after each epoch.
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
        return SensorTask(table, self._copy_settings())

    def fit(self, table: pd.DataFrame, y: None = None) -> Self:
        """Search, test once, and refit. The targets are columns of `table`."""
        require_no_y(y)
        task = self.check(table)
        result = steps.run(task)
        with one_thread():
            predictions = results.predictions(task, result)
        seen = task.inputs.encoder.transform(task.table.iloc[task.used_rows])
        assert isinstance(result.all_rows, Samples)

        self._keep_search(table, task.settings, result)
        limits = np.quantile(seen, [0, 1], axis=0)
        region = Region.fit(seen.to_numpy())
        self._inputs = replace(task.inputs, limits=limits, region=region)
        self._history = task.history
        self._scales = result.all_rows.scales
        self._team = result.fitted
        self.targets_ = task.targets
        self.inputs_ = list(task.inputs.encoder.columns)
        self.left_out_ = task.inputs.encoder.left_out
        self.teams_ = results.teams(self._team, task)
        self.predictions_ = predictions
        self.scores_ = self.errors()
        self.parts_ = results.parts(task)
        return self

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A column for each target, and a `flag` for what makes a row doubtful.

        Columns are matched by name. A row with a missing input gets no estimate.
        With `lags`, nor does a row whose earlier rows were never given, here or before.
        """
        self._require_fitted()
        if not isinstance(rows, pd.DataFrame):
            raise InputError(
                f"rows is a {type(rows).__name__}: "
                "give a DataFrame, such as table.iloc[[0]] for one row."
            )
        x, flags = self._read(rows)
        complete = np.isfinite(x).all(axis=1)
        estimates = np.full((len(x), len(self.targets_)), np.nan)
        if complete.any():
            samples = Samples(self._inputs, self._scales, x[complete])
            estimates[complete] = predict(self._team, samples)
        table = pd.DataFrame(estimates, rows.index, self.targets_)
        flag = "input flag" if "flag" in self.targets_ else "flag"
        table[flag] = flags
        return table

    def _read(self, rows: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
        """The model's numbers and the flag of each row, in the rows' own order."""
        flags = self._inputs.flags(rows)
        if self._history is None:
            return self._inputs.encoder.transform(rows).to_numpy(), flags
        order = time_order(rows)
        x, lacking = self._history.read(self._inputs, rows.iloc[order])
        back = np.argsort(order)
        pairs = zip(flags, lacking[back], strict=True)
        return x[back], ["; ".join(filter(None, pair)) for pair in pairs]

    def errors(self, by: str | None = None) -> pd.DataFrame:
        """Test errors by model and target, and by "batch", "regime" or "segment"."""
        self._require_fitted()
        require_choice("by", by, [None, "batch", "regime", "segment"])
        return results.errors(self.predictions_, by)

    def verdict(self) -> str:
        """How the sensor did against the best baseline, and what to be wary of."""
        self._require_fitted()
        n_rows = (self.parts_ == "test").sum()
        return verdict(self.predictions_, n_rows, len(self.inputs_), self.settings_)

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
        task = SensorTask(table, replace(self.settings_, **search))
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
        if settings.lags or not maximize + minimize:
            raise InputError(
                "Settings cannot be searched: use a sensor without lags, "
                "and name what to maximize or minimize."
            )
        vary = self.inputs_ if vary is None else as_list(vary)
        plant = Plant(
            self.predict, self.inputs_, self.targets_, settings.seed, settings.progress
        )
        limits = {} if constraints is None else constraints
        return plant.front(table, maximize, minimize, vary, limits, n_trials, weights)

    def _fitted_state(self) -> dict[str, Any]:
        return {
            "inputs": asdict(self._inputs),
            "history": self._history and asdict(self._history),
            "scales": asdict(self._scales),
            "team": team_as_plain(self._team),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        inputs = dict(state["inputs"])
        inputs["encoder"] = Encoder(**inputs["encoder"])
        if inputs.get("region"):
            inputs["region"] = Region(**inputs["region"])
        self._inputs = Inputs(**inputs)
        self._history = History() if self._inputs.lags else None
        if state.get("history"):
            self._history = History.from_plain(state["history"])
        self._scales = Scales(**state["scales"])
        self._team = team_from_plain(state["team"])
