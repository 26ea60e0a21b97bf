"""Seconds for every public function, estimator and command.

python benchmarks/interfaces.py

Each runs on a small and a large simulated input.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
from common import publish, simulated_table, timed
from optuna.distributions import FloatDistribution, IntDistribution
from sklearn.tree import DecisionTreeRegressor

import ssa_lib as ssa

# rows, columns, evaluations
SIZES = {"small": (1_000, 5, 40), "large": (30_000, 12, 400)}


def command(*words):
    subprocess.run(
        [Path(sys.executable).with_name("ssa-lib"), *map(str, words)],
        check=True,
        capture_output=True,
    )


def figures(model, frame):
    ssa.plots.split(frame["y"], model.split_)
    ssa.plots.correlogram(frame["y"])
    ssa.plots.correlations(frame)
    ssa.plots.score_bars(model.scores_)
    ssa.plots.search_progress(model.study_)
    for plot in (
        ssa.plots.backtest,
        ssa.plots.step_errors,
        ssa.plots.forecast,
    ):
        plot(model)
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO())
    plt.close("all")


def jobs(rows, columns, evaluations, folder):
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    frame = simulated_table(rows, columns)
    file = folder / "table.csv"
    frame.to_csv(file)
    y = frame["y"]
    earlier, later = frame.iloc[: -rows // 10], frame.iloc[-rows // 10 :]
    space = {name: FloatDistribution(-5, 5) for name in "abcde"}
    model = ssa.Forecaster("y", 24, progress=False)
    sensor = ssa.SoftSensor("y", progress=False)
    costs = pd.DataFrame(np.random.default_rng(0).random((rows, 2)), columns=["a", "b"])
    depths = {
        "max_depth": IntDistribution(1, 6),
        "max_features": FloatDistribution(0.1, 0.5),
    }
    study = optuna.create_study(sampler=ssa.SparrowSampler(seed=0))

    def sphere(values):
        return sum((value - 1) ** 2 for value in values)

    return {
        "minimize": lambda: ssa.minimize(sphere, [(-5, 5)] * 5, n_evals=evaluations),
        "SparrowSampler": lambda: study.optimize(
            lambda t: sphere(t.suggest_float(n, -5, 5) for n in space), evaluations
        ),
        "tune": lambda: ssa.tune(
            lambda params: sphere(params.values()), space, evaluations, progress=False
        ),
        "SparrowSearchCV": lambda: ssa.SparrowSearchCV(
            DecisionTreeRegressor(), depths, cv=3
        ).fit(frame.iloc[:, :-1], y),
        "pareto_front": lambda: ssa.pareto_front(costs, ["a", "b"]),
        "topsis": lambda: ssa.topsis(costs, ["a", "b"]),
        "load_dataset": lambda: ssa.load_dataset("weather" if rows < 2000 else "load"),
        "read_table": lambda: ssa.read_table(file),
        "audit": lambda: ssa.audit(frame),
        "make_windows": lambda: ssa.make_windows(frame, 24),
        "find_periods": lambda: ssa.find_periods(y),
        "collinearity": lambda: ssa.collinearity(frame),
        "score": lambda: ssa.score(y, y + 1),
        "diebold_mariano": lambda: ssa.diebold_mariano(
            y, y + frame["x0"], y + frame["x1"], 24
        ),
        "compare": lambda: ssa.compare(frame.iloc[:evaluations]),
        "simulate_penicillin": lambda: ssa.simulate_penicillin(rows // 400),
        "Forecaster.fit": lambda: model.fit(frame),
        "Forecaster.predict": lambda: model.predict(frame),
        "Forecaster.save": lambda: model.save(folder / "model"),
        "load": lambda: ssa.load(folder / "model"),
        "plots, eight figures": lambda: figures(model, frame),
        "Forecaster.update": lambda: model.update(frame),
        "Forecaster.importance": model.importance,
        "SoftSensor.fit": lambda: sensor.fit(earlier),
        "SoftSensor.predict": lambda: sensor.predict(later),
        "SoftSensor.update": lambda: sensor.update(later),
        "SoftSensor.importance": sensor.importance,
        "SoftSensor.settings_front": lambda: sensor.settings_front(frame, "y", "x0"),
        "SoftSensor.save": lambda: sensor.save(folder / "sensor"),
        "SoftSensor.fit, bp": lambda: ssa.SoftSensor("y", "bp", progress=False).fit(
            frame
        ),
        "ssa-lib forecast": lambda: command(
            "forecast", file, "--target", "y", "--horizon", 24, "--out", folder / "f"
        ),
        "ssa-lib sensor": lambda: command(
            "sensor", file, "--target", "y", "--out", folder / "s"
        ),
        "ssa-lib predict": lambda: command("predict", folder / "model", file),
        "ssa-lib update": lambda: command("update", folder / "sensor", file),
        "ssa-lib course": lambda: command("course", folder / "course", "--no-open"),
    }


# The commands' rows include importing; the functions' rows do not.
for name in ssa.__all__:
    getattr(ssa, name)
seconds = {}
for size, shape in SIZES.items():
    with tempfile.TemporaryDirectory() as folder:
        seconds[size] = {
            name: timed(job)[1] for name, job in jobs(*shape, Path(folder)).items()
        }
publish("interfaces", pd.DataFrame(seconds).rename_axis("seconds"))
