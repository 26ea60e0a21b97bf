"""The built-in LSTM and CNN-LSTM, in NumPy.

[convolution → pooling] → LSTM → [LSTM] → dropout → head

The published head is linear. The *step head* is a small dense network that reads, for
each step ahead, the LSTM's state beside the features of that time. So it can learn that
heat raises a load on a working afternoon, and hardly at night.
"""

from typing import TYPE_CHECKING

import numpy as np
from optuna.distributions import CategoricalDistribution, IntDistribution

from ssa_lib.errors import InputError
from ssa_lib.models.dense import WILD_ERROR, Perceptron, weight_decay
from ssa_lib.models.examples import Examples, Loss, Windows
from ssa_lib.models.family import Params, Space, State
from ssa_lib.models.layers import LSTM, POOLED_STEPS, ConvPool, Dense, share_vectors
from ssa_lib.models.sequence import SequenceFamily, shape_of

if TYPE_CHECKING:
    import keras
    from keras import KerasTensor

_PREDICTED_AT_ONCE = 64  # windows: more than this no longer fit the processor's cache
_HEAD_UNITS = 32
_CALL_WORK = 400_000  # NumPy's calls in one step of a layer, in multiplications


class LSTMNetwork:
    """Maps a window, and values known in advance, to a row of outputs.

    `params` gives `units`, `layers`, `dropout` and, for a CNN-LSTM, `filters` and
    `kernel`. The weights start at zero.
    """

    def __init__(
        self, params: Params, steps: int, n_columns: int, n_known: int, n_outputs: int
    ) -> None:
        self.window_shape = (steps, n_columns)
        self.n_known = n_known
        self.units = params["units"]
        self.dropout = params["dropout"]

        self.body: list[ConvPool | LSTM] = []
        width = n_columns
        if "filters" in params:
            self.body.append(ConvPool(width, params["filters"], params["kernel"]))
            width = params["filters"]
        for layers_above in reversed(range(params.get("layers", 1))):
            self.body.append(LSTM(width, self.units, sequences=layers_above > 0))
            width = self.units
        self.layers: list[Dense | LSTM] = [*self.body, *self._make_head(n_outputs)]
        self.weights, self.gradient = share_vectors(self.layers)

    def _make_head(self, n_outputs: int) -> list[Dense]:
        self.head = Dense(self.units + self.n_known, n_outputs)
        return [self.head]

    def _head_forward(self, state: np.ndarray, known: np.ndarray) -> np.ndarray:
        return self.head.forward(np.concatenate([state, known.T])).T

    def _head_backward(self, slope: np.ndarray) -> np.ndarray:
        """The loss's derivative by the LSTM's last state."""
        return self.head.backward(slope.T)[: self.units]

    def initialise(self, rng: np.random.Generator, silent: bool = False) -> None:
        """Draw the starting weights. A `silent` network starts with outputs of zero."""
        self._rng = rng
        for layer in self.body if silent else self.layers:
            layer.initialise(rng)

    def forward(
        self,
        windows: np.ndarray,
        known: np.ndarray,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        """The outputs (window, output). Dropout is on when there is an `rng`."""
        x = windows.transpose(1, 2, 0)
        for layer in self.body:
            x = layer.forward(x)
        self._mask: np.ndarray | np.float32 = np.float32(1)
        if rng and self.dropout:
            kept = rng.random(x.shape, np.float32) >= self.dropout
            self._mask = kept / np.float32(1 - self.dropout)
        return self._head_forward(x * self._mask, known)

    def backward(self, slope: np.ndarray) -> np.ndarray:
        """The gradient of a loss whose derivative by the last outputs is `slope`."""
        slope = self._head_backward(slope) * self._mask
        for layer in reversed(self.body):
            slope = layer.backward(slope, pass_on=layer is not self.body[0])
        return self.gradient

    def learn(
        self, inputs: tuple[np.ndarray, np.ndarray], wanted: np.ndarray, loss: Loss
    ) -> tuple[np.ndarray, np.ndarray]:
        errors = self.forward(*inputs, self._rng) - wanted
        return errors, self.backward(loss.slope(errors))

    def predict(self, x: Windows) -> np.ndarray:
        outputs = []
        for start in range(0, len(x), _PREDICTED_AT_ONCE):
            outputs.append(self.forward(*x[start : start + _PREDICTED_AT_ONCE]))
        return np.concatenate(outputs)

    def to_keras(self) -> "keras.Model":
        """The same network, with its weights, as an ordinary Keras model."""
        from ssa_lib.models.keras_import import keras

        window = keras.Input(self.window_shape, name="window")
        x = window
        for layer in self.body:
            x = layer.keras_twin(x)
        return self._keras_head(window, keras.layers.Dropout(self.dropout)(x))

    def _keras_head(self, window: "KerasTensor", state: "KerasTensor") -> "keras.Model":
        import keras

        if not self.n_known:
            return keras.Model(window, self.head.keras_twin(state))
        known = keras.Input((self.n_known,), name="known")
        x = keras.layers.Concatenate()([state, known])
        return keras.Model([window, known], self.head.keras_twin(x))


class StepLSTMNetwork(LSTMNetwork):
    """With the step head. What is known is shaped (window, step ahead, column)."""

    decay = np.float32(0)

    def _make_head(self, n_outputs: int) -> list[Dense]:
        self.step_head = Perceptron(self.units + self.n_known, _HEAD_UNITS, 1)
        return self.step_head.layers

    def initialise(self, rng: np.random.Generator, silent: bool = False) -> None:
        super().initialise(rng, silent=True)
        self.step_head.initialise(rng)

    def _head_forward(self, state: np.ndarray, known: np.ndarray) -> np.ndarray:
        n_windows, n_steps, n_columns = known.shape
        rows = known.reshape(-1, n_columns)
        features = np.concatenate([state.repeat(n_steps, axis=1), rows.T])
        return self.step_head.forward(features).reshape(n_windows, n_steps)

    def _head_backward(self, slope: np.ndarray) -> np.ndarray:
        by_state = self.step_head.backward(slope.reshape(1, -1))[: self.units]
        return by_state.reshape(self.units, *slope.shape).sum(axis=2)

    def learn(
        self, inputs: tuple[np.ndarray, np.ndarray], wanted: np.ndarray, loss: Loss
    ) -> tuple[np.ndarray, np.ndarray]:
        errors = self.forward(*inputs, self._rng) - wanted
        gradient = self.backward(loss.slope(errors.clip(-WILD_ERROR, WILD_ERROR)))
        gradient += self.decay * self.weights
        return errors, gradient

    def _keras_head(self, window: "KerasTensor", state: "KerasTensor") -> "keras.Model":
        import keras

        steps = keras.Input((None, self.n_known), name="steps")
        repeated = state[:, None, :] * keras.ops.ones_like(steps[:, :, :1])
        features = keras.layers.Concatenate()([repeated, steps])
        outputs = self.step_head.keras_twin(features)[:, :, 0]
        return keras.Model([window, steps], outputs)


def _network(params: Params, shape: dict[str, int]) -> LSTMNetwork:
    kind = StepLSTMNetwork if params.get("head") == "steps" else LSTMNetwork
    return kind(params, **shape)


class LSTMFamily(SequenceFamily):
    label = "LSTM"
    has_step_head = True
    space: Space = {**SequenceFamily.space, "layers": CategoricalDistribution([1])}

    def network(
        self, params: Params, examples: Examples, rng: np.random.Generator
    ) -> LSTMNetwork:
        network = _network(params, shape_of(examples))
        if isinstance(network, StepLSTMNetwork):
            network.decay = weight_decay(params, examples)
        # A network that corrects another forecast should do no harm at first.
        network.initialise(rng, silent=params.get("base", "none") != "none")
        return network

    def trained_network(self, state: State) -> LSTMNetwork:
        network = _network(state["params"], state["shape"])
        network.weights[:] = state["weights"]
        return network

    def predict(self, state: State, x: Windows) -> np.ndarray:
        return self.trained_network(state).predict(x)

    def to_keras(self, state: State) -> "keras.Model":
        return self.trained_network(state).to_keras()

    def work(self, params: Params, steps: int, n_weights: int) -> float:
        n_layers = params["layers"]
        if "filters" in params:
            n_layers += 1
            steps //= POOLED_STEPS
        calls = _CALL_WORK * n_layers / params["batch_size"]
        return steps * (n_weights + calls)


class CNNLSTMFamily(LSTMFamily):
    label = "CNN-LSTM"
    space: Space = {
        **LSTMFamily.space,
        "filters": IntDistribution(8, 64, log=True),
        "kernel": IntDistribution(2, 7),
    }
    usual = LSTMFamily.usual | {"filters": 32, "kernel": 3}

    def check(self, params: Params, examples: Examples) -> None:
        super().check(params, examples)
        if examples.x.steps < POOLED_STEPS:
            raise InputError(
                f"The window has {examples.x.steps} step, and pooling needs "
                f"{POOLED_STEPS}: give a longer window, or a sensor some lags."
            )
