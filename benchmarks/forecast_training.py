"""The same trainings (shapes, windows, epochs, validation) by Keras `fit` and by the kit, each given every core.

python benchmarks/forecast_training.py
"""

import joblib
import keras_peer
import pandas as pd
from common import publish, timed
from scipy.stats import qmc

import ssa_lib as ssa
from ssa_lib.forecasting.selection import Selection
from ssa_lib.search.space import Cube
from ssa_lib.search.workers import workers

SHAPES, EPOCHS = 10, 5


def ours(problem, shapes):
    """From the table's arrays to trained networks, starting the workers included."""
    with workers(-1) as run:
        task = Selection(problem, run).task
        return run(joblib.delayed(task.train)(params, 0) for params in shapes)


rows = {}
for network in ("lstm", "cnn-lstm"):
    problem = keras_peer.plain_problem(
        ssa.load_dataset("load"), "load", network=network, epochs=EPOCHS
    )
    shapes = [
        Cube(problem.space).decode(point)
        for point in qmc.LatinHypercube(len(problem.space), rng=0).random(SHAPES)
    ]
    states, our_seconds = timed(ours, problem, shapes)
    peers = [timed(keras_peer.fit, problem, params, EPOCHS) for params in shapes]
    keras_seconds = sum(seconds for _, seconds in peers)
    rows[network] = {
        "Keras seconds": keras_seconds,
        "ssa-lib seconds": our_seconds,
        "times faster": keras_seconds / our_seconds,
        "Keras median validation MSE": pd.Series(
            [min(model.history.history["val_loss"]) for model, _ in peers]
        ).median(),
        "ssa-lib median validation MSE": pd.Series(
            [state.loss for state in states]
        ).median(),
    }
publish("forecast_training", pd.DataFrame(rows).T.rename_axis("network"))
