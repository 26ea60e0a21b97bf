"""The peer: an LSTM or CNN-LSTM trained by Keras `fit` in the published way, on min-max scaled windows."""

import keras
import numpy as np

from ssa_lib.forecasting.problem import Problem
from ssa_lib.forecasting.settings import Settings
from ssa_lib.forecasting.windows import ahead, behind


def plain_problem(frame, target, **options):
    """The scaled rows, the space and the origins of the published recipe, which both sides use."""
    return Problem(frame, Settings(target, recipe="plain", **options))


def windows(problem, part, window):
    """Inputs and targets of one part."""
    rows, origins = (
        problem.features.network_rows(problem.readings, "plain"),
        problem.origins[part],
    )
    x, y = (
        behind(rows, origins, window),
        ahead(problem.readings.actual, origins, 1).astype(np.float32),
    )
    return x, y


def fit(problem, params, epochs, callbacks=()):
    """Build, compile and fit one network, validating after each epoch."""
    keras.backend.clear_session()
    x, y = windows(problem, "training", params["window"])
    layers = [keras.Input(x.shape[1:])]
    if "filters" in params:
        layers.append(
            keras.layers.Conv1D(
                params["filters"], params["kernel"], padding="causal", activation="tanh"
            )
        )
        layers.append(keras.layers.MaxPooling1D(2))
    layers += [
        keras.layers.LSTM(params["units"]),
        keras.layers.Dropout(params["dropout"]),
        keras.layers.Dense(1),
    ]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.Adam(params["learning_rate"]), "mse")
    validation = windows(problem, "validation", params["window"])
    model.fit(
        x,
        y,
        params["batch_size"],
        epochs,
        verbose=0,
        callbacks=list(callbacks),
        validation_data=validation,
    )
    return model
