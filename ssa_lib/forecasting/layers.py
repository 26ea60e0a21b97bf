"""The layers of the forecasting networks, forward and backward, in NumPy.

Arrays are (step, feature, window), which keeps each gate contiguous and the time in BLAS. Weights and
gradients are views of the network's flat vectors, with a bias as the last column. Each layer can also
build its Keras twin, against which the tests check outputs and gradients.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_HALF, _ONE = np.float32(0.5), np.float32(1)


class Layer:
    """A matrix of weights, shaped (outputs, inputs + 1)."""

    weights: np.ndarray
    gradient: np.ndarray

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        self.shape = (n_outputs, n_inputs + 1)

    def initialise(self, rng: np.random.Generator) -> None:
        """Glorot-uniform weights and zero biases."""
        limit = np.sqrt(6 / (sum(self.shape) - 1))
        self.weights[:, :-1] = rng.uniform(-limit, limit, self.weights[:, :-1].shape)


class Dense(Layer):
    """A linear map of (feature, window) arrays."""

    def forward(self, x: np.ndarray) -> np.ndarray:
        self._x = x
        return self.weights[:, :-1] @ x + self.weights[:, -1:]

    def backward(self, slope: np.ndarray, pass_on: bool = True) -> Any:
        self.gradient[:, :-1], self.gradient[:, -1] = (
            slope @ self._x.T,
            slope.sum(axis=1),
        )
        return self.weights[:, :-1].T @ slope if pass_on else None

    def keras_weights(self, matrix: np.ndarray) -> list[np.ndarray]:
        return [matrix[:, :-1].T, matrix[:, -1]]

    def keras_twin(self, keras: Any, x: Any) -> Any:
        layer = keras.layers.Dense(self.shape[0])
        y = layer(x)
        layer.set_weights(self.keras_weights(self.weights))
        return y


class ConvPool(Dense):
    """A causal convolution with tanh, then the larger of each pair of steps. Always the first layer."""

    def __init__(self, n_inputs: int, filters: int, kernel: int) -> None:
        super().__init__(n_inputs * kernel, filters)
        self.kernel = kernel

    def forward(self, x: np.ndarray) -> np.ndarray:
        padded = np.concatenate([np.zeros((self.kernel - 1, *x.shape[1:]), x.dtype), x])
        patches = sliding_window_view(padded, self.kernel, axis=0)[
            len(x) % 2 :
        ]  # pairs end at the last step
        sums = super().forward(
            patches.transpose(3, 1, 0, 2).reshape(self.shape[1] - 1, -1)
        )
        pairs = sums.reshape(self.shape[0], -1, 2, x.shape[2])
        self._later = pairs[:, :, 1] > pairs[:, :, 0]
        self._y = np.tanh(
            np.maximum(pairs[:, :, 0], pairs[:, :, 1])
        )  # tanh rises, so it can follow the pooling
        return self._y.transpose(1, 0, 2)

    def backward(self, slope: np.ndarray, pass_on: bool = False) -> Any:
        slope = slope.transpose(1, 0, 2) * (1 - self._y**2)
        later = slope * self._later
        return super().backward(
            np.stack([slope - later, later], axis=2).reshape(self.shape[0], -1), False
        )

    def keras_weights(self, matrix: np.ndarray) -> list[np.ndarray]:
        return [matrix[:, :-1].T.reshape(self.kernel, -1, self.shape[0]), matrix[:, -1]]

    def keras_twin(self, keras: Any, x: Any) -> Any:
        layer = keras.layers.Conv1D(
            self.shape[0], self.kernel, padding="causal", activation="tanh"
        )
        y = keras.layers.Cropping1D((x.shape[1] % 2, 0))(layer(x))
        layer.set_weights(self.keras_weights(self.weights))
        return keras.layers.MaxPooling1D(2)(y)


class LSTM(Layer):
    """An LSTM whose rows are the output, input, forget and candidate gates, and columns [state, input, 1]."""

    def __init__(self, n_inputs: int, units: int, sequences: bool) -> None:
        super().__init__(units + n_inputs, 4 * units)
        self.units, self.sequences = units, sequences
        self._z = np.empty((0, 0, 0), np.float32)

    def initialise(self, rng: np.random.Generator) -> None:
        """As Keras does: an orthogonal recurrence, and a forget gate that starts open."""
        super().initialise(rng)
        self.weights[:, : self.units] = np.linalg.qr(
            rng.normal(size=(4 * self.units, self.units))
        )[0]
        self.weights[2 * self.units : 3 * self.units, -1] = 1

    def _allocate(self, steps: int, windows: int) -> None:
        """Buffers, and each step's views of them: slicing afresh would cost as much as a small layer's sums."""
        self._z = z = np.zeros((steps + 1, self.shape[1], windows), np.float32)
        z[:, -1] = 1
        gates = np.zeros(
            (steps + 1, 6, self.units, windows), np.float32
        )  # four gates, the old cell, tanh(cell)
        self._steps = [
            (
                z[t],
                g[:4],
                g[:3],
                g[1:3],
                g[3:5],
                g[0],
                g[3],
                gates[t + 1, 4],
                g[5],
                z[t + 1, : self.units],
            )
            for t, g in enumerate(gates[:-1])
        ]

    def forward(self, x: np.ndarray) -> np.ndarray:
        if self._z.shape[::2] != (len(x) + 1, x.shape[2]):
            self._allocate(len(x), x.shape[2])
        self._z[:-1, self.units : -1] = x
        weights = self.weights.reshape(4, self.units, -1).copy()
        weights[:3] *= (
            _HALF  # sigmoid(a) = (1 + tanh(a / 2)) / 2, so one tanh serves all four gates
        )
        written, kept = terms = np.empty((2, self.units, x.shape[2]), np.float32)
        for (
            z,
            gates,
            sigmoids,
            valves,
            sources,
            output,
            _,
            cell,
            squashed,
            state,
        ) in self._steps:
            np.tanh(np.matmul(weights, z, gates), gates)
            sigmoids *= _HALF
            sigmoids += _HALF
            np.multiply(valves, sources, terms)
            np.tanh(np.add(written, kept, cell), squashed)
            np.multiply(output, squashed, state)
        return self._z[1:, : self.units] if self.sequences else state

    def backward(self, slope: np.ndarray, pass_on: bool = True) -> Any:
        units, windows = self.units, slope.shape[-1]
        back = np.ascontiguousarray(self.weights[:, : -1 if pass_on else units].T)
        d_z = np.zeros((len(back), windows), np.float32)
        d_state, d_cell = d_z[:units], np.zeros((units, windows), np.float32)
        d_x = np.zeros((len(self._steps), len(back) - units, windows), np.float32)
        d_gates, d_sources = (
            np.empty((4, units, windows), np.float32),
            np.zeros((2, units, windows), np.float32),
        )
        d_output, d_valves, d_candidate, d_sigmoids = (
            d_gates[0],
            d_gates[1:3],
            d_gates[3],
            d_gates[:3],
        )
        d_written, d_kept = d_sources
        d_flat, total = (
            d_gates.reshape(-1, windows),
            self.gradient.reshape(4, units, -1),
        )
        part, total[...] = np.empty_like(total), 0
        inputs = np.ascontiguousarray(self._z[:-1].transpose(0, 2, 1))
        negligible = 0 if self.sequences else 1e-7 * np.abs(slope).max()
        for t in reversed(range(len(self._steps))):
            _, _, sigmoids, valves, sources, output, candidate, _, squashed, state = (
                self._steps[t]
            )
            if self.sequences or t == len(self._steps) - 1:
                d_state += slope[t] if self.sequences else slope
            np.subtract(output, np.multiply(state, squashed, d_cell), d_cell)
            d_cell *= d_state
            d_cell += d_kept
            np.multiply(valves, d_cell, d_sources)
            np.subtract(_ONE, sigmoids, d_sigmoids)
            d_output *= state
            d_output *= d_state
            d_valves *= sources
            d_valves *= d_sources
            np.subtract(
                _ONE, np.multiply(candidate, candidate, d_candidate), d_candidate
            )
            d_candidate *= d_written
            total += np.matmul(d_gates, inputs[t], part)
            np.dot(back, d_flat, d_z)
            if pass_on:
                d_x[t] = d_z[units:]
            if t % 8 == 7 and np.abs(d_cell).max() < negligible:
                break  # what is left is below rounding, and denormal numbers are slow
        return d_x

    def keras_weights(self, matrix: np.ndarray) -> list[np.ndarray]:
        columns = np.roll(
            matrix, -self.units, axis=0
        ).T  # Keras has the output gate last
        return [columns[self.units : -1], columns[: self.units], columns[-1]]

    def keras_twin(self, keras: Any, x: Any) -> Any:
        layer = keras.layers.LSTM(self.units, return_sequences=self.sequences)
        y = layer(x)
        layer.set_weights(self.keras_weights(self.weights))
        return y
