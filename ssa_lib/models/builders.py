"""Keras networks to use by name, or to copy and change.

A builder takes one trial's parameters, the shape of a window (steps, columns) and
the number of outputs. It returns a Keras model, which need not be compiled.
"""

from typing import TYPE_CHECKING

from ssa_lib.models.family import Params

if TYPE_CHECKING:
    import keras


def gru(params: Params, input_shape: tuple[int, int], horizon: int) -> "keras.Model":
    """Gated recurrent units: like an LSTM, with three gates in place of four."""
    import keras

    window = keras.Input(input_shape)
    x = window
    for _ in range(params["layers"] - 1):
        x = keras.layers.GRU(params["units"], return_sequences=True)(x)
    x = keras.layers.GRU(params["units"])(x)
    x = keras.layers.Dropout(params["dropout"])(x)
    return keras.Model(window, keras.layers.Dense(horizon)(x))


def bilstm(params: Params, input_shape: tuple[int, int], horizon: int) -> "keras.Model":
    """An LSTM that reads the window both ways. It is all past, so nothing leaks."""
    import keras

    window = keras.Input(input_shape)
    x = window
    for _ in range(params["layers"] - 1):
        lower = keras.layers.LSTM(params["units"], return_sequences=True)
        x = keras.layers.Bidirectional(lower)(x)
    x = keras.layers.Bidirectional(keras.layers.LSTM(params["units"]))(x)
    x = keras.layers.Dropout(params["dropout"])(x)
    return keras.Model(window, keras.layers.Dense(horizon)(x))


def attention(
    params: Params, input_shape: tuple[int, int], horizon: int
) -> "keras.Model":
    """An LSTM whose last state chooses which earlier states to look back at."""
    import keras

    window = keras.Input(input_shape)
    states = window
    for _ in range(params["layers"]):
        states = keras.layers.LSTM(params["units"], return_sequences=True)(states)
    latest = states[:, -1:]
    attend = keras.layers.MultiHeadAttention(params["heads"], key_dim=16)
    recalled = attend(query=latest, value=states)
    x = keras.layers.Flatten()(latest + recalled)
    x = keras.layers.Dropout(params["dropout"])(x)
    return keras.Model(window, keras.layers.Dense(horizon)(x))
