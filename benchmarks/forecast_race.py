"""The default 40-trial Forecaster against Keras `fit` tuned by Optuna's TPE with median pruning, one step ahead.

python benchmarks/forecast_race.py [FILE TARGET]      (default: the bundled daily weather)
"""

import sys
import tempfile
import time
from datetime import datetime

import keras
import keras_peer
import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
from common import DOCS, publish

import ssa_lib as ssa

frame, target = (
    (ssa.read_table(sys.argv[1]), sys.argv[2])
    if sys.argv[1:]
    else (ssa.load_dataset("weather"), "temp_mean")
)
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
    problem = keras_peer.plain_problem(frame, target)
    unit = problem.features.scalers["target"][1, 0]
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=0), pruner=optuna.pruners.MedianPruner()
    )
    space = problem.space | {  # the published ranges, which are linear
        "units": optuna.distributions.IntDistribution(16, 128),
        "batch_size": optuna.distributions.IntDistribution(16, 128),
    }
    keras.utils.set_random_seed(0)
    best = (np.inf, None)
    for _ in range(40):
        trial = study.ask(space)

        def report(epoch, logs, trial=trial):
            trial.report(logs["val_loss"], epoch)
            if trial.should_prune():
                raise optuna.TrialPruned

        callbacks = [
            keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True),
            keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=3, min_delta=0),
            keras.callbacks.LambdaCallback(on_epoch_end=report),
        ]
        try:
            network = keras_peer.fit(problem, trial.params, 30, callbacks)
        except optuna.TrialPruned:
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            continue
        study.tell(trial, loss := min(network.history.history["val_loss"]))
        best = min(best, (loss, network), key=lambda pair: pair[0])
    best[1].save(f"{folder}/peer.keras")
    x, y = keras_peer.windows(problem, "test", study.best_params["window"])
    errors = [
        unit * trial.value**0.5 if trial.state.name == "COMPLETE" else None
        for trial in study.trials
    ]
    record(
        "Keras + Optuna",
        study,
        began,
        errors,
        unit * ssa.score(y, best[1].predict(x, verbose=0))["rmse"],
    )

table = pd.DataFrame(rows).T.rename_axis("method")
publish(
    "forecast_race", table.assign(**{"times ours": table.iloc[:, 0] / table.iloc[0, 0]})
)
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
