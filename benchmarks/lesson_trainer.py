"""One trial of the SSA-LSTM lesson, by its `train_keras` and by `ssa.train_network`.

python benchmarks/lesson_trainer.py

It runs on the bundled load.
"""

import pandas as pd
from common import publish
from lesson_runs import pipeline_result

SETTINGS = """
table = ssa.load_dataset("load")
target = "load"
keras_evals = n_evals = trial_epochs = final_epochs = 1

import time

def race(units):
    params = untuned | {"units": units, "window": max_window}
    result = {}
    for name, train in [("Keras", train_keras), ("train_network", ssa.train_network)]:
        start = time.perf_counter()
        model = train(x_train, y_train, params, (x_val, y_val), 0, 8)
        result[f"{name} RMSE"] = rmse(y_val, model.predict(x_val))
        result[f"{name} seconds"] = time.perf_counter() - start
    return pd.Series(result)
"""

rows = {}
for n_rows, window, units in [(1000, 24, 16), (2400, 24, 50), (8784, 72, 128)]:
    settings = f"{SETTINGS}\nn_rows = {n_rows}\nmax_window = {window}"
    rows[n_rows, window, units] = pipeline_result("10", settings, f"race({units})")
table = pd.DataFrame(rows).T.rename_axis(["rows", "window", "units"])
table["times faster"] = table["Keras seconds"] / table["train_network seconds"]
publish("lesson_trainer", table)
