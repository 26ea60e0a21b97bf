"""The same trainings by Keras `fit` and by the kit, each given every core.

python benchmarks/forecast_training.py
"""

import keras_peer
import numpy as np
import pandas as pd
from common import publish, timed
from trainings import even_sample, train_all

import ssa_lib as ssa

N_SHAPES = 10
EPOCHS = 5


def keras_loss(task, params):
    (fold,) = task.validation_folds(quick=False)
    parts = [keras_peer.arrays(task, part, params) for part in fold]
    model = keras_peer.fit(keras_peer.published, params, *parts, EPOCHS)
    return min(model.history.history["val_loss"])


rows = {}
load = ssa.load_dataset("load")
for network in ("lstm", "cnn-lstm"):
    task = keras_peer.plain_task(load, "load", network=network, epochs=EPOCHS)
    shapes = even_sample(task.space, N_SHAPES)
    curves, our_seconds = timed(train_all, task, shapes)
    our_losses = (curves.min(axis=1) / task.features.unit) ** 2
    peers = [timed(keras_loss, task, params) for params in shapes]
    keras_seconds = sum(seconds for _, seconds in peers)
    rows[network] = {
        "Keras seconds": keras_seconds,
        "ssa-lib seconds": our_seconds,
        "times faster": keras_seconds / our_seconds,
        "Keras median validation MSE": np.median([loss for loss, _ in peers]),
        "ssa-lib median validation MSE": our_losses.median(),
    }
publish("forecast_training", pd.DataFrame(rows).T.rename_axis("network"))
