"""Wall time of the two sensor searches against the usual tools, on an idle machine.

python benchmarks/sensors_speed.py DATA_FOLDER

The folder holds energy_efficiency.csv. The SVR searches and the grid run on one core.
Keras repeats a sample of the network trials with its own thread pool, and its time is
scaled up to all of the distinct trials.
"""

import argparse
import math
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from common import publish, timed
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import ssa_lib as ssa
from ssa_lib.models import bp, svr
from ssa_lib.models.geometry import whitener


def svr_against_grid(n_batches=13, side=20):
    """Both see the same rows and folds, and the same ranges of C and gamma."""
    table = ssa.load_dataset("penicillin").query("batch <= @n_batches")
    settings = {
        "target": "penicillin",
        "model": "svr",
        "group": "batch",
        "n_jobs": 1,
        "progress": False,
        "search_rows": len(table),
    }
    problem = ssa.SoftSensor(**settings).check(table)
    x, y = problem.plant.readings, problem.plant.y[:, 0]
    c, gamma = (
        np.geomspace(
            svr.SVRFamily.space[name].low, svr.SVRFamily.space[name].high, side
        )
        for name in ("C", "gamma")
    )
    grid = GridSearchCV(
        TransformedTargetRegressor(
            make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
        ),
        {"regressor__svr__C": c, "regressor__svr__gamma": gamma / x.shape[1]},
        cv=problem.folds,
        scoring="neg_mean_squared_error",
        refit=False,
    )
    _, grid_seconds = timed(grid.fit, x, y)
    fold_errors = [
        -grid.cv_results_[f"split{i}_test_score"] for i in range(len(problem.folds))
    ]
    goal = np.sqrt(
        np.average(
            fold_errors, axis=0, weights=[len(held) for _, held in problem.folds]
        ).min()
    )
    lines = {
        f"GridSearchCV, {side} x {side}": {
            "validation_rmse": goal,
            "seconds": grid_seconds,
        }
    }
    for label, space in {
        "SoftSensor, the SVR": None,
        "SoftSensor, only C, gamma, epsilon": svr.PLAIN,
    }.items():
        runs = []
        for seed in range(3):
            start = datetime.now()
            sensor, seconds = timed(
                ssa.SoftSensor(**settings, space=space, seed=seed).fit, table
            )
            trials = sensor.study_.trials_dataframe()
            rmse = np.sqrt(trials["value"] * y[problem.plant.development].var())
            reached = (
                trials["datetime_complete"][rmse <= 1.01 * goal].min() - start
            ) / pd.Timedelta(seconds=1)
            runs.append(
                {
                    "validation_rmse": rmse.min(),
                    "seconds": seconds,
                    "seconds_to_within_1%": reached,
                }
            )
        lines[f"{label} (worst of 3 seeds)"] = pd.DataFrame(runs).max(skipna=False)
    result = pd.DataFrame(lines).T.rename_axis("search")
    return result.assign(
        share_to_within=result["seconds_to_within_1%"] / grid_seconds,
        share_for_whole_fit=result["seconds"] / grid_seconds,
    )


def keras_trial(training, validation, params):
    """The validation error of the same network, loss, batch size and steps."""
    import keras

    n_rows, n_outputs = training.y.shape
    steps = bp.EPOCHS * bp.BATCHES
    matrix = whitener(training.x, params["whitening"]) * np.sqrt(training.x.shape[1])
    penalty = keras.regularizers.L2(params["penalty"] / bp.BATCH_SIZE / n_outputs)
    hidden = keras.layers.Dense(params["units"], "tanh", kernel_regularizer=penalty)
    output = keras.layers.Dense(n_outputs, kernel_regularizer=penalty)
    model = keras.Sequential([hidden, output])
    rate = keras.optimizers.schedules.CosineDecay(params["learning_rate"], steps)
    model.compile(keras.optimizers.Adam(rate), "mse")
    epochs = steps // math.ceil(n_rows / bp.BATCH_SIZE)
    model.fit(training.x @ matrix, training.y, bp.BATCH_SIZE, epochs, verbose=0)
    return np.mean((np.asarray(model(validation.x @ matrix)) - validation.y) ** 2)


def bp_against_keras(folder, birds=30, iterations=40, sample=4):
    """The sensor's whole `fit` is timed, but only Keras's trials, after a warm-up."""
    table = ssa.read_table(folder / "energy_efficiency.csv")
    search = {
        "optimizer": "ssa",
        "n_trials": birds + iterations * (birds + birds // 10),
        "options": {"n_birds": birds},
    }
    sensor = ssa.SoftSensor(
        ["Y1", "Y2"], "bp", shuffle=True, n_jobs=1, progress=False, **search
    )
    _, seconds = timed(sensor.fit, table)
    distinct = [
        trial for trial in sensor.study_.trials if "repeat_of" not in trial.user_attrs
    ]
    chosen = [
        distinct[i]
        for i in np.random.default_rng(0).choice(len(distinct), sample, replace=False)
    ]
    task = sensor.check(table)
    (fold,) = task.validation_folds(quick=True)
    data = fold.examples(task.usual_member())
    keras_trial(*data, chosen[0].params)
    start = time.perf_counter()
    errors = [keras_trial(*data, trial.params) for trial in chosen]
    keras_seconds = (time.perf_counter() - start) / sample * len(distinct)
    lines = {
        f"SoftSensor, {search['n_trials']} trials on one core": [
            len(distinct),
            seconds,
            np.median([t.value for t in chosen]),
        ],
        f"Keras fit, scaled up from {sample} of them": [
            len(distinct),
            keras_seconds,
            np.median(errors),
        ],
    }
    result = pd.DataFrame(
        lines, ["distinct_trials", "seconds", "median_error_of_sample"]
    ).T.rename_axis("search")
    return result.assign(share_of_keras_time=result["seconds"] / keras_seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    publish("sensors_svr_speed", svr_against_grid())
    publish("sensors_bp_speed", bp_against_keras(folder))
