"""`Forecaster`: from a table of readings to a tuned, honestly scored forecast."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting import backtest
from ssa_lib.forecasting.blend_task import BlendTask
from ssa_lib.forecasting.fitted import FittedForecaster
from ssa_lib.forecasting.importance import importance
from ssa_lib.forecasting.issuing import quantile_levels
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.outcome import Outcome
from ssa_lib.forecasting.rows import past_times, require_known
from ssa_lib.forecasting.settings import (
    ForecastSettings,
    check_quantiles,
    is_blend,
    model_name,
)
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.models.sequence import SequenceFamily
from ssa_lib.pipeline import steps
from ssa_lib.pipeline.estimator import Estimator, require_no_y
from ssa_lib.pipeline.selection import SEARCHED
from ssa_lib.pipeline.team import Team, family_shares
from ssa_lib.threads import one_thread

if TYPE_CHECKING:
    import keras


class Forecaster(ForecastSettings, Estimator):
    """Forecast one column of a table with a tuned blend of models, or with one.

    `fit` splits the rows in time, makes every choice on the validation part, scores
    once on the test part, and then refits on all rows.

    Args:
        target: The column to forecast.
        horizon: How many steps ahead.
        network: "lstm", "cnn-lstm", "gru", "bilstm", "attention", or a function
            `build(params, input_shape, horizon)` that returns a Keras model. It is
            trained with Adam, whatever it was compiled with. You get the network that
            you name. If you name no model, the search ranges over six families,
            and you get a blend of its best trials.
        n_trials: Trials of the search.
        seed: On one machine, the same seed gives the same model, whatever `n_jobs` is.
            Another kind of processor rounds differently, which can change the result
            as much as another seed does.
        gap: Steps to skip between the last reading and the first that is forecast.
        issued_at: A time of day, such as "09:00". One forecast a day is then searched
            for, scored and given, from the last step that has ended by that time.
        test_from: The first time to test on, such as "2012-10-28", in place of the
            test part's share. For a table without dates, a row's number.
        regressor: A scikit-learn regressor, in place of a network. It gets scaled
            arrays, and learns a correction that may be negative.
        inputs: Columns whose past may be read. By default, all that are usable and are
            not made from the target's future. A named one is used, or refused.
        known: Columns known in advance, such as a holiday flag or a weather forecast.
        split: Shares of the training, validation and test parts.
        holidays: A country, such as "CN" or "US", or a region, such as "DE-BY". Its
            holidays and moved working days become known inputs.
        coverage: The share of values that the prediction intervals should hold.
        quantiles: Levels such as `[0.1, 0.9]`. Each adds a column, such as `q0.1`, to
            the backtest and to what `predict` gives.
        bounds: The lowest and highest possible values, such as `(0, 2050)` for a
            turbine. Either may be None. Forecasts and quantiles keep to them.
        recipe: "corrected" lets the model correct a simple forecast. "plain" is the
            published recipe, on an LSTM unless you name another model: scaled levels
            in, scaled levels out.
        layers: 1 or 2 recurrent layers.
        loss: "mse" or "mae".
        scaling: "zscore" or "minmax". By default, min-max in the plain recipe only.
        collinear: "keep", "drop" one of each pair of inputs with r above 0.8, or
            replace them by "pca".
        repair_outliers: Replace outliers in what the models read, from the past only.
            Scores keep them.
        space: Optuna distributions or fixed values by name, in place of the default
            ones or, for your own model, beside them.
        epochs: The most epochs of a network's training. A trial gets a third of them.
            In a blend, the LSTM trains for at most 4.
        optimizer: Any of `tune`'s. "nsga2" searches error against size; see
            `study_.best_trials`.
        options: Further arguments of `tune`, such as `{"n_birds": 20}`.
        timeout: Seconds after which the search starts no new trial.
        storage: A file that logs the search, and from which it resumes.
        n_jobs: Workers. By default one a core, up to 4, as far as memory allows.
        progress: Show a progress bar.

    Attributes:
        scores_: Test scores by model. The row "tuned" is what `predict` gives.
        backtest_: The forecasts issued in the test part, with intervals and each
            rival's.
        step_scores_: Test RMSE and interval coverage by step of the horizon.
        validation_: Each model's validation RMSE, or MAE for that loss.
        chosen_: The searched model's row in the scores: "blend", "network" or
            "regressor".
        best_params_: The parameters of the finalist that validated best.
        study_: The search.
        finalists_: The best trials, trained in full. In a blend, each has a `share`.
        refits_: The origins at which the backtest's models were fitted.
        history_: A named network's loss after each epoch.
        split_: The three parts.
        periods_: The periods used, in steps.
        left_out_: Columns that could not be used, with the reason.
        warnings_: Any doubts about the result.
        reading_: The options with which `read_table` reads a new file like the first.
        settings_: The arguments as they were at `fit`.
    """

    _kind = "Forecaster"
    _settings_class = ForecastSettings
    settings_: ForecastSettings

    def _task(self, frame: pd.DataFrame) -> ForecastTask:
        settings = self._copy_settings()
        return (BlendTask if is_blend(settings) else ForecastTask)(frame, settings)

    def check(self, frame: pd.DataFrame) -> ForecastTask:
        """Raise, without training, any error that `fit(frame).predict()` would."""
        task = self._task(frame)
        if task.series.layout.known:
            features = task.features_before(task.parts["test"].stop)
            require_known(task.rows, features, task.schedule)
        return task

    def fit(self, frame: pd.DataFrame, y: None = None) -> Self:
        """Search, score and refit. The target is a column of `frame`."""
        require_no_y(y)
        with one_thread():
            return self._fit(frame, self._task(frame))

    def fit_predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`fit(frame).predict()`, but any bad input is refused before the search."""
        with one_thread():
            return self._fit(frame, self.check(frame)).predict()

    def _fit(self, frame: pd.DataFrame, task: ForecastTask) -> Self:
        suspicions = task.series.suspicions(task.features.past, task.features.known)
        for suspicion in suspicions:
            warnings.warn(suspicion, stacklevel=3)
        result = steps.run(task)
        outcome = Outcome(task, result)
        forecasts = outcome.backtest()
        fitted = outcome.fitted()
        del outcome  # or its arrays would add to those of the scores

        validation = task.validation_errors(result.selection)
        parts = [fold.held_out for fold in result.test_folds]
        refits = [part.origins[0] for part in parts if isinstance(part, Origins)]

        self._keep_search(frame, task.settings, result)
        self._fitted = fitted
        self.chosen_ = model_name(task.settings)
        self.backtest_ = forecasts
        self.refits_ = pd.Series(task.series.times[refits], name="origin")
        self.scores_ = backtest.scores(forecasts)
        self.step_scores_ = backtest.step_scores(forecasts)
        validation = validation.rename({SEARCHED: self.chosen_})
        self.validation_ = validation.sort_values(kind="stable")
        self.warnings_ = suspicions + fitted.gap_doubts(task.readings)
        self.split_ = task.split_table()
        self.periods_ = task.features.periods
        self.left_out_ = task.series.left_out | fitted.features.past.left_out
        return self

    @property
    def shares_(self) -> pd.Series:
        """Each family's share of the forecast."""
        if not hasattr(self, "_fitted"):
            raise AttributeError("shares_ is set by fit.")
        return family_shares(self._searched_team())

    @property
    def calendar_rules_(self) -> list[str]:
        """The rules, such as "the last day of each month", that became known inputs."""
        return list(self._fitted.rules.names)

    @property
    def readings_(self) -> pd.DataFrame:
        """The target and the inputs, up to the last reading. `update` adds to them."""
        rows = self._fitted.rows
        return rows.loc[past_times(rows, self._fitted.features.target)]

    @property
    def step_(self) -> str:
        """The time from one row to the next, such as "1 hour"."""
        return str(self._fitted.features.grid)

    def predict(
        self,
        frame: pd.DataFrame | None = None,
        future: pd.DataFrame | None = None,
        quantiles: Sequence[float] | None = None,
        issued_on: str | date | None = None,
    ) -> pd.DataFrame:
        """The `forecast`, `lower` and `upper` for the steps after the last reading.

        They start after the `gap`. With `issued_at`, they are those of the forecast
        `issued_on` a day: by default, the day of the last reading.

        `frame` holds newer rows; by default the fitted ones are used. The coming values
        of `known` columns are read from rows after the last reading, or from `future`.
        `quantiles` takes the place of those that the model was made with.
        """
        self._require_fitted()
        quantiles = self.settings_.quantiles if quantiles is None else quantiles
        check_quantiles(quantiles)
        levels = quantile_levels(self.settings_.coverage, quantiles)
        fitted = self._fitted
        if issued_on is not None:
            fitted = replace(fitted, schedule=fitted.schedule.on(issued_on))
        with one_thread():
            return fitted.forecast(self.chosen_, fitted.rows_for(frame, future), levels)

    def update(self, newer: pd.DataFrame, overwrite: bool = False) -> Self:
        """Learn from newer rows too, without a new search.

        The same models are refitted, with the same parameters and shares, and the new
        errors join those that set the intervals. The scores stay those of `fit`.
        With `overwrite`, all that the model holds from the first of these rows on is
        forgotten first, which takes back a wrong row.
        """
        self._require_fitted()
        with one_thread():
            self._fitted = self._fitted.updated(self.chosen_, newer, overwrite)
        return self

    def importance(self) -> pd.DataFrame:
        """How far the forecast moves when an input is taken from other days.

        There is a line for each input, with the root mean square change in the target's
        units. It shows what the model leans on, which need not be a cause.
        """
        self._require_fitted()
        with one_thread():
            return importance(self._fitted, self.chosen_)

    def verdict(self) -> str:
        """What the test part showed, in plain words."""
        team = self._searched_team()
        settings = self.settings_
        label = team[0].family.label
        schedule = self._fitted.schedule
        daily = schedule.issued_at is not None
        sentences = [
            backtest.whose(self.chosen_, team),
            *backtest.which(schedule, self.backtest_),
            backtest.verdict(
                self.backtest_, self.chosen_, label, settings.coverage, daily
            ),
            *backtest.calendar(self.calendar_rules_),
            *backtest.learning(len(self.refits_)),
            *backtest.cautions(self.backtest_, schedule.furthest),
        ]
        return " ".join(sentences + self.warnings_)

    def _searched_team(self) -> Team:
        self._require_fitted()
        return self._fitted.teams[model_name(self.settings_)]

    def _network_family(self) -> SequenceFamily:
        family = self._searched_team()[0].family
        if self.chosen_ == "blend" or not isinstance(family, SequenceFamily):
            label = "a blend" if self.chosen_ == "blend" else family.label
            raise InputError(
                f"This forecaster's model is {label}, which has no Keras form: "
                "fit one with network='lstm', or another network, instead."
            )
        return family

    def to_keras(self) -> "keras.Model":
        """A copy of the tuned network as a Keras model. `keras_inputs` feeds it."""
        family = self._network_family()
        from ssa_lib.models.keras_network import mean_of

        return mean_of([family.to_keras(each.state) for each in self._searched_team()])

    def keras_inputs(
        self, frame: pd.DataFrame | None = None, future: pd.DataFrame | None = None
    ) -> tuple[Any, np.ndarray, np.ndarray | float]:
        """`x, offset, scale`: the forecast is `offset + scale * to_keras()(x)`."""
        self._network_family()
        params = self._searched_team()[0].params
        origin = self._fitted.last_origin(self._fitted.rows_for(frame, future))
        window, known = origin.windows(params)[:]
        offset, scale = origin.offset_and_unit(params)
        x = [window, known] if known.size else window
        return x, offset, scale

    def _fitted_state(self) -> dict[str, Any]:
        return self._fitted.as_plain()

    def _restore(self, state: dict[str, Any]) -> None:
        self._fitted = FittedForecaster.from_plain(state)
