"""The rivals of the forecasting benchmark. They run in an interpreter of their own.

python forecast_peers.py RIVAL FOLDER

FOLDER holds `task.json` and `table.csv`, whose first column after the time is the
target and whose others are known in advance. `forecasts.csv` is written beside them.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

CONTEXT = 1024  # rows that Chronos-2 and AutoETS read
LIGHTGBM_TRIALS = 20
LIGHTGBM_ROWS = 30_000
ETS_FITS = 5  # over the test part; between them, the state alone follows the readings


def chronos(table, origins, horizon, periods):
    """Zero-shot. The forecast is its median, as its own interface gives it."""
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained("amazon/chronos-2")
    known = table.columns[1:]
    inputs = []
    for origin in origins:
        past = table.iloc[: origin + 1].iloc[-CONTEXT:]
        coming = table.iloc[origin + 1 : origin + 1 + horizon]
        inputs.append(
            {
                "target": past.iloc[:, 0].to_numpy(copy=True),
                "past_covariates": {k: past[k].to_numpy(copy=True) for k in known},
                "future_covariates": {k: coming[k].to_numpy(copy=True) for k in known},
            }
        )
    quantiles, _ = pipeline.predict_quantiles(
        inputs, horizon, [0.05, 0.5, 0.95], batch_size=32
    )
    lower, forecast, upper = np.stack([each[0] for each in quantiles]).transpose(
        2, 0, 1
    )
    return {"forecast": forecast, "lower": lower, "upper": upper}


def autoets(table, origins, horizon, periods):
    """statsforecast's, with the shortest period."""
    from statsforecast.models import AutoETS

    values = table.iloc[:, 0].ffill().to_numpy()
    forecasts = []
    for block in np.array_split(origins, min(ETS_FITS, len(origins))):
        start = max(0, block[0] + 1 - CONTEXT)
        model = AutoETS(periods[0]).fit(values[start : block[0] + 1])
        for origin in block:
            forecasts.append(model.forward(values[start : origin + 1], horizon)["mean"])
    return {"forecast": np.array(forecasts)}


def lightgbm_rows(table, origins, horizon, periods):
    """A row for each origin and step, with values relative to the last reading."""
    actual = table.iloc[:, 0].to_numpy()
    filled = table.iloc[:, 0].ffill()
    origin = np.repeat(origins, horizon)
    step = np.tile(np.arange(1, horizon + 1), len(origins))
    now = filled.to_numpy()[origin]

    def relative(values, rows):
        return np.where(rows >= 0, np.asarray(values)[rows.clip(0)], np.nan) - now

    columns = [step, now]
    columns += [relative(filled, origin - lag) for lag in range(1, 7)]
    for period in periods:
        columns.append(relative(filled.rolling(period).mean(), origin))
        columns.append(relative(filled, origin - period))
        latest = origin + step - period * np.ceil(step / period).astype(int)
        columns += [relative(filled, latest - ago * period) for ago in range(3)]
    times = table.index[origin + step]
    columns += [times.hour + times.minute / 60, times.day_of_week, times.day_of_year]
    columns += list(table.iloc[origin + step, 1:].to_numpy().T)
    return np.column_stack(columns), actual[origin + step] - now, now


def lightgbm(table, origins, horizon, periods):
    """Tuned by TPE on the validation part, and refitted on all rows before the test."""
    import optuna
    from lightgbm import LGBMRegressor, early_stopping

    def examples(start, stop):
        x, y, _ = lightgbm_rows(
            table, np.arange(start, stop - horizon), horizon, periods
        )
        rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(y)))
        return x[rows[:LIGHTGBM_ROWS]], y[rows[:LIGHTGBM_ROWS]]

    validation_start = round(0.7 * len(table))
    test_start = origins[0] + 1
    training = examples(0, validation_start)
    validation = examples(validation_start - 1, test_start)

    def objective(trial):
        model = LGBMRegressor(
            n_estimators=500,
            learning_rate=trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
            num_leaves=trial.suggest_int("num_leaves", 4, 64, log=True),
            min_child_samples=trial.suggest_int("min_child_samples", 3, 100, log=True),
            colsample_bytree=trial.suggest_float("colsample_bytree", 0.5, 1),
            reg_lambda=trial.suggest_float("reg_lambda", 0.01, 100, log=True),
            verbose=-1,
            n_jobs=1,
        )
        stopping = early_stopping(20, verbose=False)
        model.fit(*training, eval_set=[validation], callbacks=[stopping])
        trial.set_user_attr("n_estimators", model.best_iteration_)
        return model.best_score_["valid_0"]["l2"]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, LIGHTGBM_TRIALS)
    best = study.best_trial
    model = LGBMRegressor(**best.params, **best.user_attrs, verbose=-1, n_jobs=1)
    model.fit(*examples(0, test_start))
    x, _, now = lightgbm_rows(table, origins, horizon, periods)
    return {"forecast": (now + model.predict(x)).reshape(-1, horizon)}


if __name__ == "__main__":
    rival = {"chronos": chronos, "autoets": autoets, "lightgbm": lightgbm}[sys.argv[1]]
    folder = Path(sys.argv[2])
    table = pd.read_csv(folder / "table.csv", index_col=0, parse_dates=True)
    task = json.loads((folder / "task.json").read_text())
    origins = np.array(task["origins"])
    horizon = task["horizon"]
    start = time.perf_counter()
    columns = rival(table.astype(float), origins, horizon, task["periods"])
    seconds = time.perf_counter() - start
    rows = {
        "origin": table.index[np.repeat(origins, horizon)],
        "step": np.tile(np.arange(1, horizon + 1), len(origins)),
    }
    rows |= {name: values.ravel() for name, values in columns.items()}
    pd.DataFrame(rows).assign(seconds=seconds).to_csv(folder / "forecasts.csv")
