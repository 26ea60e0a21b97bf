"""The one definition of the networks: [convolution, pooling] → LSTM → [LSTM] → dropout → linear outputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ssa_lib.forecasting.layers import LSTM, ConvPool, Dense

# The values that most tutorials use: the untuned network, and the defaults of `train_network`.
USUAL: dict[str, Any] = {
    "units": 50,
    "dropout": 0.2,
    "learning_rate": 0.001,
    "batch_size": 32,
    "kernel": 3,
}


class Network:
    """Maps a window, and values known in advance, to one output for each step of the horizon.

    `params` gives `window`, `units`, `layers`, `dropout` and, for a CNN-LSTM, `filters` and `kernel`.
    """

    def __init__(
        self, params: Mapping[str, Any], n_inputs: int, n_known: int, horizon: int
    ) -> None:
        self.window, self.dropout, self.units = (
            params["window"],
            params["dropout"],
            params["units"],
        )
        self.n_inputs, self.n_known, self.corrects = (
            n_inputs,
            n_known,
            params.get("base") != "none",
        )
        self.body: list[ConvPool | LSTM] = []
        if "filters" in params:
            self.body.append(ConvPool(n_inputs, params["filters"], params["kernel"]))
        width = params.get("filters", n_inputs)
        for above in reversed(range(params.get("layers", 1))):
            self.body.append(LSTM(width, self.units, sequences=above > 0))
            width = self.units
        self.head = Dense(self.units + n_known, horizon)
        self.layers: list[Dense | LSTM] = [*self.body, self.head]

        sizes = [layer.shape[0] * layer.shape[1] for layer in self.layers]
        self.weights, self.gradient = np.zeros((2, sum(sizes)), np.float32)
        for layer, size, end in zip(self.layers, sizes, np.cumsum(sizes), strict=True):
            layer.weights = self.weights[end - size : end].reshape(layer.shape)
            layer.gradient = self.gradient[end - size : end].reshape(layer.shape)
        self.steps = self.window // 2 if "filters" in params else self.window

    def initialise(self, rng: np.random.Generator) -> None:
        """Draw the starting weights. A correcting network's head starts at zero, so at first it does no harm."""
        for layer in self.body if self.corrects else self.layers:
            layer.initialise(rng)

    def forward(
        self,
        windows: np.ndarray,
        known: np.ndarray,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        """(window, step, feature) and (window, value) → (window, horizon). Dropout is on when given `rng`."""
        x = windows.transpose(1, 2, 0)
        for layer in self.body:
            x = layer.forward(x)
        self._mask: Any = np.float32(1)
        if rng and self.dropout:
            self._mask = (rng.random(x.shape, np.float32) >= self.dropout) / np.float32(
                1 - self.dropout
            )
        return self.head.forward(np.concatenate([x * self._mask, known.T])).T

    def backward(self, slope: np.ndarray) -> np.ndarray:
        """The gradient of a loss whose derivative by the last `forward`'s outputs is `slope`."""
        slope = self.head.backward(slope.T)[: self.units] * self._mask
        for layer in reversed(self.body):
            slope = layer.backward(slope, pass_on=layer is not self.body[0])
        return self.gradient


def to_keras(members: Sequence[Network]) -> Any:
    """The mean of networks of one shape as an ordinary Keras model, with their weights."""
    import keras

    first = members[0]
    inputs = [keras.Input((first.window, first.n_inputs), name="window")]
    if first.n_known:
        inputs.append(keras.Input((first.n_known,), name="known"))
    outputs = []
    for network in members:
        x = inputs[0]
        for layer in network.body:
            x = layer.keras_twin(keras, x)
        x = keras.layers.Dropout(network.dropout)(x)
        if first.n_known:
            x = keras.layers.Concatenate()([x, inputs[1]])
        outputs.append(network.head.keras_twin(keras, x))
    output = keras.layers.Average()(outputs) if len(outputs) > 1 else outputs[0]
    return keras.Model(inputs if first.n_known else inputs[0], output)
