"""`Forecaster`: from a table of readings to a tuned, honestly scored forecast."""

import warnings
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting import backtest
from ssa_lib.forecasting.fitted import FittedForecaster
from ssa_lib.forecasting.issuing import Issued, issue
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.rows import require_known
from ssa_lib.forecasting.settings import ForecastSettings, model_name
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.models.sequence import SequenceFamily
from ssa_lib.pipeline import steps
from ssa_lib.pipeline.estimator import Estimator, require_no_y
from ssa_lib.pipeline.selection import SEARCHED
from ssa_lib.pipeline.team import Team
from ssa_lib.threads import one_thread

if TYPE_CHECKING:
    import keras

_SPARE_ROWS = 1000  # kept for filling and outlier repair to look back on
_Value = TypeVar("_Value")


class Forecaster(ForecastSettings, Estimator):
    """Forecast one column of a table with a tuned network or regressor.

    `fit` splits the rows in time, makes every choice on the validation part, scores
    once on the test part, and then refits on all rows.

    Args:
        target: The column to forecast.
        horizon: How many steps ahead.
        network: "lstm", "cnn-lstm", "gru", "bilstm", "attention", or a function
            `build(params, input_shape, horizon)` that returns a Keras model. It is
            trained with Adam, whatever it was compiled with. You get the network that
            you name. By default an LSTM is tuned, and you get a
            simpler model if one validates better.
        n_trials: Trials of the search.
        seed: On one machine, the same seed gives the same model, whatever `n_jobs` is.
            Another kind of processor rounds differently, which can change the result
            as much as another seed does.
        regressor: A scikit-learn regressor, in place of a network. It gets scaled
            arrays, and learns a correction that may be negative.
        inputs: Columns whose past may be read. By default, all that are usable and are
            not made from the target's future. A named one is used, or refused.
        known: Columns known in advance, such as a holiday flag or a weather forecast.
        split: Shares of the training, validation and test parts.
        coverage: The share of values that the prediction intervals should hold.
        recipe: "corrected" lets the model correct a simple forecast. "plain" is the
            published recipe: scaled levels in, scaled levels out.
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
        optimizer: Any of `tune`'s. "nsga2" searches error against size; see
            `study_.best_trials`.
        options: Further arguments of `tune`, such as `{"n_birds": 20}`.
        timeout: Seconds after which the search starts no new trial.
        storage: A file that logs the search, and from which it resumes.
        n_jobs: Workers. By default one a core, up to 4, as far as memory allows.
        progress: Show a progress bar.

    Attributes:
        scores_: Test scores by model. The row "tuned" is what `predict` gives.
        backtest_: The forecasts from every origin of the test part, with intervals and
            each rival's.
        step_scores_: Test RMSE and interval coverage by step of the horizon.
        validation_: Each model's validation RMSE, or MAE for that loss.
        chosen_: "network" or "regressor", or the rival that validated better.
        best_params_: The winner's parameters.
        study_: The search.
        finalists_: The best trials, trained in full on fresh seeds.
        history_: The winning network's loss after each epoch.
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

    def check(self, frame: pd.DataFrame) -> ForecastTask:
        """Raise, without training, any error that `fit(frame).predict()` would."""
        task = ForecastTask(frame, self._copy_settings())
        if task.series.layout.known:
            features = task.features_before(task.parts["test"].stop)
            require_known(task.rows, features, task.horizon)
        return task

    def fit(self, frame: pd.DataFrame, y: None = None) -> Self:
        """Search, score and refit. The target is a column of `frame`."""
        require_no_y(y)
        with one_thread():
            task = ForecastTask(frame, self._copy_settings())
            suspicions = task.series.suspicions(task.features.past, task.features.known)
            for suspicion in suspicions:
                warnings.warn(suspicion, stacklevel=2)
            result = steps.run(task)
            issued = issue(task, result)

        name = model_name(task.settings)
        chosen = result.selection.chosen
        columns = _renamed(issued.columns, name)
        forecasts = backtest.table(task.series.times, task.origins["test"], columns)
        validation = task.validation_errors(result.selection).rename({SEARCHED: name})
        fitted = _fitted(task, result, issued)

        self._keep_search(frame, task.settings, result)
        self._fitted = fitted
        self.chosen_ = name if chosen == SEARCHED else chosen
        self.backtest_ = forecasts
        self.scores_ = backtest.scores(forecasts)
        self.step_scores_ = backtest.step_scores(forecasts)
        self.validation_ = validation.sort_values(kind="stable")
        self.warnings_ = suspicions + fitted.gap_doubts(task.readings)
        self.split_ = task.split_table()
        self.periods_ = task.features.periods
        self.left_out_ = task.series.left_out | fitted.features.past.left_out
        return self

    def predict(
        self, frame: pd.DataFrame | None = None, future: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """The `forecast`, `lower` and `upper` for the steps after the last reading.

        `frame` holds newer rows; by default the fitted ones are used. The coming values
        of `known` columns are read from rows after the last reading, or from `future`.
        """
        self._require_fitted()
        rows = self._fitted.rows_for(frame, future)
        return self._fitted.forecast(self.chosen_, rows)

    def verdict(self) -> str:
        """What the test part showed, in plain words."""
        self._require_fitted()
        member = self._searched_team()[0]
        findings = backtest.verdict(
            self.backtest_,
            self.chosen_,
            member.family.label,
            member.params["base"],
            self.settings_.coverage,
        )
        cautions = backtest.cautions(self.backtest_, self.settings_.horizon)
        return " ".join([findings, *cautions, *self.warnings_])

    def _searched_team(self) -> Team:
        self._require_fitted()
        return self._fitted.teams[model_name(self.settings_)]

    def _network_family(self) -> SequenceFamily:
        family = self._searched_team()[0].family
        if not isinstance(family, SequenceFamily):
            raise InputError(
                f"This forecaster's model is {family.label}, which has no Keras form: "
                "fit one with network=... instead."
            )
        return family

    def to_keras(self) -> "keras.Model":
        """A copy of the tuned network as a Keras model. `keras_inputs` feeds it."""
        family = self._network_family()
        from ssa_lib.models.keras_network import mean_of

        return mean_of([family.to_keras(each.state) for each in self._searched_team()])

    def keras_inputs(
        self, frame: pd.DataFrame | None = None, future: pd.DataFrame | None = None
    ) -> tuple[Any, np.ndarray, float]:
        """`x, offset, scale`: the forecast is `offset + scale * to_keras()(x)`."""
        self._network_family()
        params = self._searched_team()[0].params
        origin = self._fitted.last_origin(self._fitted.rows_for(frame, future))
        window, known = origin.windows(params, slice(None))[:]
        offset, scale = origin.offset_and_unit(params)
        x = [window, known] if known.size else window
        return x, offset, scale

    def _fitted_state(self) -> dict[str, Any]:
        return self._fitted.as_plain()

    def _restore(self, state: dict[str, Any]) -> None:
        self._fitted = FittedForecaster.from_plain(state)


def _renamed(by_model: dict[str, _Value], name: str) -> dict[str, _Value]:
    """The searched model goes by `name` in all that a user sees."""
    return {name if key == SEARCHED else key: each for key, each in by_model.items()}


def _fitted(
    task: ForecastTask, result: steps.Result, issued: Issued
) -> FittedForecaster:
    part = result.all_rows
    assert isinstance(part, Origins)
    features = part.features
    n_kept = features.reach + task.longest_window + 2 * task.horizon + _SPARE_ROWS
    columns = [features.target, *features.past.columns, *features.known.columns]
    return FittedForecaster(
        features=features,
        baselines=part.baselines,
        spreads=part.spreads,
        teams=_renamed(result.fitted, model_name(task.settings)),
        widths=issued.widths,
        recent=task.rows.iloc[-n_kept:][columns],
        hourly=issued.hourly,
        guard=issued.guard,
        local=task.series.local,
    )
