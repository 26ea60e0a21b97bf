"""A user's Keras model: 40 trials in the kit, and by Keras `fit` under Optuna's TPE.

python benchmarks/forecast_own_keras.py DATA
"""

import sys
import threading
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import keras
import keras_peer
import pandas as pd
import psutil
from common import publish
from optuna.distributions import IntDistribution

import ssa_lib as ssa

N_TRIALS = 40
SPACE = {"heads": IntDistribution(1, 4)}
CASES = [  # file, target, horizon, rows
    ("beijing_weather_daily", "temp_mean", 1, None),
    ("tetouan_load_hourly", "zone1_power", 24, 3000),
]


def build(params, input_shape, horizon):
    """A convolution and a GRU, with attention over the GRU's states."""
    window = keras.Input(input_shape)
    x = keras.layers.Conv1D(16, 3, padding="causal", activation="relu")(window)
    states = keras.layers.GRU(params["units"], return_sequences=True)(x)
    latest = states[:, -1:]
    recalled = keras.layers.MultiHeadAttention(params["heads"], 8)(latest, states)
    x = keras.layers.Flatten()(keras.layers.LayerNormalization()(latest + recalled))
    x = keras.layers.Dropout(params["dropout"])(x)
    return keras.Model(window, keras.layers.Dense(horizon)(x))


megabytes = {}  # of this process and its workers, by time


def watch_memory():
    me = psutil.Process()
    while True:
        with suppress(psutil.NoSuchProcess):
            sizes = [each.memory_info().rss for each in (me, *me.children(True))]
            megabytes[datetime.now()] = sum(sizes) / 1e6
        time.sleep(0.2)


def line(study, began, test_rmse):
    seconds = time.time() - began
    memory = pd.Series(dict(megabytes))
    row = {"seconds": seconds, "test RMSE": test_rmse}
    for first in (0, 10, 30):
        ten = study.trials[first : first + 10]
        during = memory[ten[0].datetime_start : ten[-1].datetime_complete]
        row[f"peak MB, trials {first + 1}–{first + 10}"] = during.max()
    return row


def race(frame, target, horizon):
    began = time.time()
    model = ssa.Forecaster(target, horizon, build, N_TRIALS, space=SPACE).fit(frame)
    ours = line(model.study_, began, model.scores_.loc["tuned", "rmse"])

    began = time.time()
    task = model.check(frame)
    study, _ = keras_peer.search(task, build, task.space, N_TRIALS)
    params = study.best_params
    earlier, test = task.test_fold()
    training = keras_peer.arrays(task, earlier, params)
    epochs = study.best_trial.user_attrs["epochs"]
    network = keras_peer.fit(build, params, training, None, epochs)
    rmse = keras_peer.rmse_on_test_part(task, network, params, test)
    return {"ssa-lib": ours, "Keras + Optuna": line(study, began, rmse)}


if __name__ == "__main__":
    threading.Thread(target=watch_memory, daemon=True).start()
    tables = {}
    for name, target, horizon, n_rows in CASES:
        frame = ssa.read_table(Path(sys.argv[1], f"{name}.csv")).iloc[:n_rows]
        table = pd.DataFrame(race(frame, target, horizon)).T
        share = table["seconds"] / table.loc["Keras + Optuna", "seconds"]
        table.insert(1, "share of the peer's time", share)
        tables[f"{name}, {horizon} ahead"] = table
    publish("forecast_own_keras", pd.concat(tables, names=["series", "method"]))
