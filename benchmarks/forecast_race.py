"""The default 40-trial Forecaster against Keras `fit` under Optuna, one step ahead.

python benchmarks/forecast_race.py FILE TARGET
"""

import sys
import tempfile
import time
from datetime import datetime

import keras_peer
import matplotlib.pyplot as plt
import optuna
import pandas as pd
from common import DOCS, publish

import ssa_lib as ssa
from ssa_lib.forecasting.origins import Origins

file, target = sys.argv[1:]
frame = ssa.read_table(file)
rows, curves = {}, {}


def record(name, study, began, errors, test_rmse):
    rows[name] = {
        "seconds to a saved model": time.time() - began,
        "test RMSE": test_rmse,
    }
    ends = [
        (trial.datetime_complete - datetime.fromtimestamp(began)).total_seconds()
        for trial in study.trials
    ]
    curves[name] = pd.Series(errors, ends).dropna().sort_index().cummin()


with tempfile.TemporaryDirectory() as folder:
    began = time.time()
    model = ssa.Forecaster(target, progress=False).fit(frame)
    model.save(folder)
    errors = [trial.user_attrs.get("error") for trial in model.study_.trials]
    record("ssa-lib", model.study_, began, errors, model.scores_.loc["tuned", "rmse"])

    began = time.time()
    task = keras_peer.plain_task(frame, target)
    space = task.space | {  # the published ranges, which are linear
        "units": optuna.distributions.IntDistribution(16, 128),
        "batch_size": optuna.distributions.IntDistribution(16, 128),
    }
    study, network = keras_peer.search(task, keras_peer.published, space, 40)
    network.save(f"{folder}/peer.keras")
    (fold,) = task.validation_folds(quick=False)
    test = Origins(fold.training.groundwork, task.readings, task.origins["test"])
    rmse = keras_peer.rmse_on_test_part(task, network, study.best_params, test)
    errors = [t.value if t.state.name == "COMPLETE" else None for t in study.trials]
    record("Keras + Optuna", study, began, errors, rmse)

table = pd.DataFrame(rows).T.rename_axis("method")
seconds = table["seconds to a saved model"]
table["times faster than the peer"] = seconds["Keras + Optuna"] / seconds
publish("forecast_race", table)
ssa.plots.use_style()
for name, curve in curves.items():
    curve[end := rows[name]["seconds to a saved model"]] = curve.iloc[-1]
    label = f"{name}: saved after {end:.0f} s, test RMSE {rows[name]['test RMSE']:.4g}"
    plt.plot(curve, drawstyle="steps-post", marker="o", markevery=[-1], label=label)
plt.gca().set(
    xscale="log",
    xlabel="Seconds",
    ylabel="Best validation RMSE so far",
    title=f"40 trials on {target}",
)
plt.legend()
plt.savefig(DOCS / "race.png", dpi=110)
