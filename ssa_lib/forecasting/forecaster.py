"""`Forecaster`: from a table of readings to a tuned, honestly scored forecast."""

import os
import warnings
from dataclasses import asdict, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ssa_lib.errors import InputError
from ssa_lib.forecasting import backtest
from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.features import Features, Readings
from ssa_lib.forecasting.intervals import half_widths
from ssa_lib.forecasting.network import to_keras
from ssa_lib.forecasting.problem import Problem, as_table, with_future
from ssa_lib.forecasting.selection import Corrector, Models, Selection
from ssa_lib.forecasting.settings import Settings
from ssa_lib.forecasting.training import mean_loss
from ssa_lib.forecasting.windows import ahead
from ssa_lib.saving import save_model
from ssa_lib.search.workers import affordable_jobs, workers
from ssa_lib.tables import Encoder, Grid, find_column
from ssa_lib.tables.columns import number_column

_SPARE_ROWS = 1000  # kept beyond what a forecast reads, for filling and outlier repair to look back on


class Forecaster(Settings):
    """Forecast one column of a table with a tuned LSTM.

    `fit` splits the rows in time, makes every choice on the validation part, scores once on the test
    part, and then refits on all rows.

    Args:
        target: The column to forecast.
        horizon: How many steps ahead.
        network: "lstm" or "cnn-lstm".
        n_trials: Trials of the search.
        seed: On one machine, the same seed gives the same model, whatever `n_jobs` is. Another kind of processor
            rounds differently, which can change the result as much as another seed does.
        inputs: Columns whose past may be read. By default, all.
        known: Columns known in advance, such as a holiday flag or a weather forecast.
        split: Shares of the training, validation and test parts.
        coverage: The share of values that the prediction intervals should hold.
        recipe: "corrected" lets the network correct a simple forecast, and hands over a baseline if that
            validates better. "plain" is the published recipe: scaled levels in, scaled levels out.
        layers: 1 or 2 LSTM layers.
        loss: "mse" or "mae".
        scaling: "zscore" or "minmax". By default, min-max in the plain recipe only.
        collinear: "keep", "drop" one of each pair of inputs with r above 0.8, or replace them by "pca".
        repair_outliers: Replace outliers in what the models read, from the past only. Scores keep them.
        optimizer: Any of `tune`'s. "nsga2" searches error against size; see `study_.best_trials`.
        space: Optuna distributions or fixed values in place of the default ones, by name.
        epochs: The most epochs of a full training. A trial gets a third of them.
        timeout: Seconds after which the search starts no new trial.
        storage: A file that logs the search, and from which it resumes.
        n_jobs: Workers. By default one a core, up to 4, as far as memory allows.
        progress: Show a progress bar.

    Attributes:
        scores_: Test scores by model. The row "tuned" is the forecast that `predict` gives.
        backtest_: The forecasts from every origin of the test part, with intervals and each rival's.
        step_scores_: Test RMSE and interval coverage by step of the horizon.
        validation_: Each model's validation RMSE (MAE for that loss), by which `chosen_` was chosen.
        chosen_: "network", or the name of the rival that validated better.
        best_params_, study_, finalists_, history_: The winner, the search, the finals and the loss curves.
        split_, periods_, left_out_, warnings_: The parts, the periods used, unusable columns, and any doubts.
    """

    def check(self, frame: pd.DataFrame) -> Problem:
        """Raise, without training, any error that `fit(frame).predict()` would."""
        problem = Problem(frame, self)
        _require_known(problem.rows, problem.features, self.horizon)
        return problem

    def fit(self, frame: pd.DataFrame) -> Self:
        """Search, score and refit."""
        with threadpool_limits(
            1
        ):  # sums in one order on any number of cores; the workers use the others
            problem = Problem(frame, self)
            features, readings, origins = (
                problem.features,
                problem.readings,
                problem.origins,
            )
            suspicions = problem.suspicions()
            for suspicion in suspicions:
                warnings.warn(suspicion, stacklevel=2)
            actual = {
                part: ahead(problem.rows[features.target].to_numpy(), at, self.horizon)
                for part, at in origins.items()
            }

            n_jobs = affordable_jobs(
                self.n_jobs,
                bytes_each=50 * len(problem.rows) * (frame.shape[-1] + self.horizon),
            )
            with workers(n_jobs, "generator") as run:
                selection = Selection(problem, run)
                study = selection.search()
                finalists = selection.finals(study)
                checked = selection.models().predict(
                    features, readings, origins["validation"]
                )
                losses = pd.Series(
                    {
                        k: mean_loss(v - actual["validation"], self.loss)
                        for k, v in checked.items()
                    }
                )
                chosen = "network" if self.recipe == "plain" else str(losses.idxmin())
                kept = [name for name in selection.runs if name in ("network", chosen)]
                test = problem.parts["test"]
                scored, final = selection.refit(
                    [(test.start, list(selection.runs)), (test.stop, kept)]
                )
            tested = scored.predict(features, readings, origins["test"])

        errors = np.vstack(
            [checked[chosen] - actual["validation"], tested[chosen] - actual["test"]]
        )
        issued, now = (
            np.concatenate([origins["validation"], origins["test"]]),
            test.stop - 1,
        )
        widths = half_widths(
            errors, issued, np.append(origins["test"], now), self.coverage
        )
        self._features, self._models, self._widths = features, final, widths[-1]
        self._recent = problem.rows.iloc[
            -(features.reach + problem.longest_window + self.horizon + _SPARE_ROWS) :
        ]
        self._recent = self._recent[
            [features.target, *features.past.columns, *features.known.columns]
        ]

        columns = (
            {"actual": actual["test"]}
            | self._interval(tested[chosen], widths[:-1])
            | tested
        )
        self.backtest_ = backtest.table(problem.rows.index, origins["test"], columns)
        self.scores_, self.step_scores_ = (
            backtest.scores(self.backtest_),
            backtest.step_scores(self.backtest_),
        )
        self.validation_ = (
            np.sqrt(losses) if self.loss == "mse" else losses
        ).sort_values(kind="stable")
        self.study_, self.finalists_, self.chosen_ = study, finalists, chosen
        self.warnings_ = suspicions + self._gap_doubts(readings)
        self.best_params_, states = selection.runs["network"]
        self.history_ = pd.DataFrame(
            states[0].history, columns=["learning_rate", "training", "validation"]
        )
        self.history_.index = pd.RangeIndex(1, len(self.history_) + 1, name="epoch")
        self.split_, self.periods_ = problem.split_table(), features.periods
        self.left_out_ = features.past.left_out | features.known.left_out
        return self

    def _interval(
        self, forecast: np.ndarray, widths: np.ndarray
    ) -> dict[str, np.ndarray]:
        lower = np.maximum(forecast - widths, self._features.floor)
        return {"forecast": forecast, "lower": lower, "upper": forecast + widths}

    @property
    def _window(self) -> int:
        return max(
            corrector.params["window"] for corrector in self._models.correctors.values()
        )

    def _gap_doubts(self, readings: Readings) -> list[str]:
        if readings.unbroken[-1] >= self._window:
            return []
        return [
            f"A long gap ends {readings.unbroken[-1]} rows before the forecast, inside the window of {self._window}. "
            "It was filled from earlier readings, so the forecast is less sure than its interval says."
        ]

    def _require_fitted(self) -> None:
        if not hasattr(self, "scores_"):
            raise InputError("This Forecaster is not fitted: call fit(frame) first.")

    def _own_columns(self, frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
        frame = as_table(frame)
        return self._features.grid.align(
            frame[[find_column(frame, name) for name in names]].set_axis(names, axis=1)
        )

    def _latest(
        self, frame: pd.DataFrame | None, future: pd.DataFrame | None
    ) -> tuple[pd.Index, Readings, np.ndarray]:
        """The times to forecast, and the readings and origin to forecast them from."""
        self._require_fitted()
        features, grid, rows = self._features, self._features.grid, self._recent.copy()
        if frame is not None:
            newer = self._own_columns(frame, list(rows.columns))
            newer[features.target] = number_column(newer, features.target)
            follows = (
                grid.seconds
                and rows.index[0] <= newer.index[0] <= rows.index[-self.horizon]
            )
            rows = (
                grid.align(pd.concat([rows[rows.index < newer.index[0]], newer]))
                if follows
                else newer
            )
            rows = with_future(rows, grid, features.target, self.horizon)
        if future is not None:
            coming = self._own_columns(future, features.known.columns)
            times = rows.index[-self.horizon :]
            coming = (
                coming.reindex(times)
                if grid.seconds
                else coming.reset_index(drop=True).reindex(range(len(times)))
            )
            rows = pd.concat([rows.iloc[: -self.horizon], coming.set_axis(times)])
        _require_known(rows, features, self.horizon)

        readings, last = (
            features.transform(rows, self.horizon),
            rows.index[-self.horizon - 1],
        )
        needed = min(
            max(features.reach, self._window), len(self._recent) - self.horizon
        )
        found = np.isfinite(readings.actual[-needed:]).sum()
        if len(readings.target) < needed or (frame is not None and found < needed / 4):
            raise InputError(
                f"{found} readings lead up to {last}, but the model reads {needed} steps of {grid}: "
                "give earlier rows, at that step."
            )
        for doubt in self._gap_doubts(readings):
            warnings.warn(doubt, stacklevel=3)
        return (
            rows.index[-self.horizon :].rename("time"),
            readings,
            np.array([len(readings.target) - 1]),
        )

    def predict(
        self, frame: pd.DataFrame | None = None, future: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """The `forecast`, `lower` and `upper` for the steps after the target's last reading.

        `frame` holds newer rows; by default the fitted ones are used. The coming values of `known`
        columns are read from rows after the last reading, or from `future`.
        """
        times, readings, origin = self._latest(frame, future)
        forecast = self._models.predict(self._features, readings, origin)[self.chosen_][
            0
        ]
        return pd.DataFrame(self._interval(forecast, self._widths), times)

    def verdict(self) -> str:
        """What the test part showed, in plain words."""
        self._require_fitted()
        return " ".join(
            [
                backtest.verdict(
                    self.backtest_, self.scores_, self.chosen_, self.coverage
                ),
                *self.warnings_,
            ]
        )

    def to_keras(self) -> Any:
        """The tuned network as an ordinary Keras model. See `keras_inputs` for what goes in and comes out."""
        self._require_fitted()
        readings, corrector = (
            self._features.transform(self._recent, self.horizon),
            self._models.correctors["network"],
        )
        return to_keras(
            corrector.networks(
                corrector.examples(self._features, readings, np.empty(0), self.horizon)
            )
        )

    def keras_inputs(
        self, frame: pd.DataFrame | None = None, future: pd.DataFrame | None = None
    ) -> tuple[Any, np.ndarray, float]:
        """`x, offset, scale`, such that the network's forecast is `offset + scale * to_keras()(x)`."""
        _, readings, origin = self._latest(frame, future)
        corrector, (shift, unit, _) = (
            self._models.correctors["network"],
            self._features.scalers["target"][:, 0],
        )
        window, known = corrector.examples(
            self._features, readings, origin, self.horizon
        ).inputs(corrector.params["window"])
        base = self._models.baselines.predict(readings, origin).get(
            corrector.params["base"], np.zeros(self.horizon)
        )
        return (
            [window, known] if known.size else window,
            base * unit + shift,
            corrector.spread * unit,
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model, its scores and its search to a folder, for `ssa_lib.load`."""
        self._require_fitted()
        state = {
            "settings": {
                field.name: getattr(self, field.name) for field in fields(self)
            }
            | {"storage": None},
            "results": {
                name: value for name, value in vars(self).items() if name.endswith("_")
            },
            "features": asdict(self._features),
            "models": asdict(self._models),
            "widths": self._widths,
            "recent": self._recent,
        }
        save_model(folder, "Forecaster", state)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild what `save` wrote."""
        model, features, models = (
            cls(**state["settings"]),
            state["features"],
            state["models"],
        )
        vars(model).update(
            state["results"], _widths=state["widths"], _recent=state["recent"]
        )
        encoders = {name: Encoder(**features[name]) for name in ("past", "known")}
        model._features = Features(
            **features | encoders | {"grid": Grid(**features["grid"])}
        )
        correctors = {
            name: Corrector(**corrector)
            for name, corrector in models["correctors"].items()
        }
        model._models = Models(Baselines(**models["baselines"]), correctors)
        return model


def _require_known(rows: pd.DataFrame, features: Features, horizon: int) -> None:
    for name in features.known.columns:
        coming = rows[name].iloc[-horizon:]
        if (missing := coming.isna() | coming.isin([np.inf, -np.inf])).any():
            raise InputError(
                f"{name!r} is declared known in advance but has no value at {missing.idxmax()}: add rows for the "
                f"{horizon} step(s) to forecast, with the target left empty, or pass them as predict(future=...)."
            )
