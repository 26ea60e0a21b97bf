"""An experiment's time against a plain loop of fits, and against its own estimate."""

import tempfile

import pandas as pd
from common import publish, timed
from sklearn.base import clone

import ssa_lib as ssa
from ssa_lib.search.workers import affordable_jobs

ROWS = 1500
SEEDS = 2
LIKE = ssa.Forecaster("load", 24, n_trials=12, epochs=6, progress=False)
MODELS = ["ISSA-CNN-LSTM", "SSA-boosting", "blend"]


def plain_loop(frame, estimator):
    """What one would write without `experiment`. Each fit uses its own workers."""
    for seed in range(SEEDS):
        clone(estimator).set_params(seed=seed).fit(frame)


def measure(frame, name, estimator):
    _, loop_seconds = timed(plain_loop, frame, estimator)
    with tempfile.TemporaryDirectory() as storage:
        arguments = (frame, {name: estimator}, SEEDS)
        result, seconds = timed(ssa.experiment, *arguments, storage=storage)
        _, resumed_seconds = timed(ssa.experiment, *arguments, storage=storage)
    run_seconds = result.runs["seconds"]
    n_workers = affordable_jobs(None, most=SEEDS)
    return {
        "plain loop (s)": loop_seconds,
        "experiment (s)": seconds,
        "runs alone (s)": max(run_seconds.sum() / n_workers, run_seconds.max()),
        "estimate (s)": result.estimated_seconds,
        "resumed (s)": resumed_seconds,
    }


def main():
    frame = ssa.load_dataset("load").tail(ROWS)
    ssa.Forecaster("load", regressor="linear", n_trials=1).fit(frame)  # the imports
    estimators = ssa.contestants(LIKE, MODELS)
    rows = {name: measure(frame, name, each) for name, each in estimators.items()}
    table = pd.DataFrame.from_dict(rows, orient="index").round(1)
    publish("experiment", table.rename_axis("model"))


if __name__ == "__main__":
    main()
