"""One entry's `fit` with one seed, and the little that is kept of it."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import optuna
import pandas as pd
from optuna.trial import TrialState
from sklearn.base import clone

from ssa_lib.errors import InputError, one_line
from ssa_lib.experiments.entries import FORECAST_BASELINES, SENSOR_BASELINES
from ssa_lib.forecasting.forecaster import Forecaster


@dataclass
class Run:
    """`test` has `origin`, `time`, `step`, `actual` and a column for each baseline."""

    test: pd.DataFrame
    predicted: np.ndarray  # a value for each row of `test`
    overlap: int  # how many neighbouring origins can be caught by one surprise
    best_so_far: np.ndarray  # of the search, after each trial
    best_params: dict[str, Any]
    n_failed: int  # trials
    n_fits: int  # along the test part
    warnings: list[str]
    seconds: float


def fit_once(name: str, seed: int, estimator: Any, frame: pd.DataFrame) -> Run:
    """The workers share out whole runs, so this one starts none of its own."""
    model = clone(estimator).set_params(seed=seed)
    start = time.perf_counter()
    try:
        with (
            joblib.parallel_config("sequential"),
            warnings.catch_warnings(record=True) as caught,
        ):
            warnings.simplefilter("always", UserWarning)
            model.fit(frame)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except Exception as error:
        # A table without its failures would flatter the model, so none is made.
        raise RuntimeError(
            f"{name} failed with seed {seed}. {one_line(error)}"
        ) from error
    is_forecaster = isinstance(model, Forecaster)
    test, overlap = _forecasts(model) if is_forecaster else _estimates(model)
    doubts = [str(each.message) for each in caught if each.category is UserWarning]
    return Run(
        test=test.drop(columns="predicted"),
        predicted=test["predicted"].to_numpy(),
        overlap=overlap,
        best_so_far=_best_so_far(model.study_),
        best_params=model.best_params_,
        n_failed=len(model.study_.get_trials(False, [TrialState.FAIL])),
        n_fits=len(model.refits_) if is_forecaster else 1,
        warnings=list(dict.fromkeys(doubts)),
        seconds=time.perf_counter() - start,
    )


def _forecasts(model: Any) -> tuple[pd.DataFrame, int]:
    """A forecast overlaps with all that are made before its last time has come."""
    names = {"forecast": "predicted"} | FORECAST_BASELINES
    test = model.backtest_[["origin", "time", "step", "actual", *names]]
    ends = test.groupby("origin")["time"].max()
    overlaps = ends.index.searchsorted(ends) - np.arange(len(ends))
    return test.rename(columns=names), int(overlaps.max())


def _estimates(model: Any) -> tuple[pd.DataFrame, int]:
    """Each row is an origin of its own. The errors within a batch are alike."""
    rows = model.predictions_
    overlap = 1
    if model.settings_.group is not None:
        batches = [batch for _, batch in rows.groupby("batch", sort=False)]
        rows = pd.concat(batches)
        overlap = max(map(len, batches))
    names = {"actual": "actual", "tuned": "predicted"} | SENSOR_BASELINES
    test = rows[list(names)].rename(columns=names).reset_index(drop=True)
    place = pd.DataFrame({"origin": test.index, "time": rows.index, "step": 0})
    return place.join(test), overlap


def _best_so_far(study: optuna.Study) -> np.ndarray:
    values = [
        trial.values[0] if trial.state == TrialState.COMPLETE else np.nan
        for trial in study.get_trials(deepcopy=False)
    ]
    return np.fmin.accumulate(values)
