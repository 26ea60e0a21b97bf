"""The layers of the built-in LSTM and CNN-LSTM, forward and backward, in NumPy.

Arrays are (step, feature, window), which keeps each gate contiguous and the time in
BLAS. A layer's weights are one matrix, with the bias as its last column. Each layer
can build its Keras twin, against which the tests check outputs and gradients.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

if TYPE_CHECKING:
    from keras import KerasTensor

POOLED_STEPS = 2  # pooling keeps the larger of each pair
_HALF = np.float32(0.5)
_ONE = np.float32(1)
_ROUNDING = 1e-7  # of a 32-bit number
_STEPS_BETWEEN_CHECKS = 8  # of whether the gradient has vanished


class Layer:
    """A matrix of weights, shaped (outputs, inputs + 1)."""

    weights: np.ndarray
    gradient: np.ndarray

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        self.n_inputs = n_inputs
        self.n_outputs = n_outputs
        self.shape = (n_outputs, n_inputs + 1)

    def initialise(self, rng: np.random.Generator) -> None:
        """Glorot-uniform weights and zero biases."""
        limit = np.sqrt(6 / (self.n_inputs + self.n_outputs))
        size = (self.n_outputs, self.n_inputs)
        self.weights[:, :-1] = rng.uniform(-limit, limit, size)


def share_vectors(layers: Sequence[Layer]) -> tuple[np.ndarray, np.ndarray]:
    """One flat vector of weights and one of gradients. Each layer gets its views."""
    sizes = [rows * columns for rows, columns in (layer.shape for layer in layers)]
    weights = np.zeros(sum(sizes), np.float32)
    gradient = np.zeros_like(weights)
    start = 0
    for layer, size in zip(layers, sizes, strict=True):
        layer.weights = weights[start : start + size].reshape(layer.shape)
        layer.gradient = gradient[start : start + size].reshape(layer.shape)
        start += size
    return weights, gradient


class Dense(Layer):
    """A linear map of (feature, window) arrays."""

    def forward(self, x: np.ndarray) -> np.ndarray:
        self._x = x
        return self.weights[:, :-1] @ x + self.weights[:, -1:]

    def backward(self, slope: np.ndarray, pass_on: bool = True) -> Any:
        """Store the gradient. If asked, return the loss's derivative by the inputs."""
        self.gradient[:, :-1] = slope @ self._x.T
        self.gradient[:, -1] = slope.sum(axis=1)
        return self.weights[:, :-1].T @ slope if pass_on else None

    def keras_weights(self, matrix: np.ndarray) -> list[np.ndarray]:
        return [matrix[:, :-1].T, matrix[:, -1]]

    def keras_twin(self, x: "KerasTensor") -> "KerasTensor":
        from keras import layers

        dense = layers.Dense(self.n_outputs)
        y = dense(x)
        dense.set_weights(self.keras_weights(self.weights))
        return y


class ConvPool(Dense):
    """A causal convolution with tanh, and then pooling. Always the first layer."""

    def __init__(self, n_inputs: int, filters: int, kernel: int) -> None:
        super().__init__(n_inputs * kernel, filters)
        self.kernel = kernel

    def forward(self, x: np.ndarray) -> np.ndarray:
        steps, n_columns, n_windows = x.shape
        padding = np.zeros((self.kernel - 1, n_columns, n_windows), x.dtype)
        padded = np.concatenate([padding, x])
        patches = sliding_window_view(padded, self.kernel, axis=0)
        patches = patches[steps % POOLED_STEPS :]  # the pairs end at the last step
        columns = patches.transpose(3, 1, 0, 2).reshape(self.n_inputs, -1)
        sums = super().forward(columns)

        pairs = sums.reshape(self.n_outputs, -1, POOLED_STEPS, n_windows)
        earlier = pairs[:, :, 0]
        later = pairs[:, :, 1]
        self._later_won = later > earlier
        # tanh only rises, so it can follow the pooling and do half the work.
        self._y = np.tanh(np.maximum(earlier, later))
        return self._y.transpose(1, 0, 2)

    def backward(self, slope: np.ndarray, pass_on: bool = False) -> Any:
        slope = slope.transpose(1, 0, 2) * (1 - self._y**2)
        later = slope * self._later_won
        pairs = np.stack([slope - later, later], axis=2)
        return super().backward(pairs.reshape(self.n_outputs, -1), pass_on=False)

    def keras_weights(self, matrix: np.ndarray) -> list[np.ndarray]:
        kernel = matrix[:, :-1].T.reshape(self.kernel, -1, self.n_outputs)
        return [kernel, matrix[:, -1]]

    def keras_twin(self, x: "KerasTensor") -> "KerasTensor":
        from keras import layers

        convolution = layers.Conv1D(
            self.n_outputs, self.kernel, padding="causal", activation="tanh"
        )
        y = convolution(x)
        convolution.set_weights(self.keras_weights(self.weights))
        y = layers.Cropping1D((x.shape[1] % POOLED_STEPS, 0))(y)
        return layers.MaxPooling1D(POOLED_STEPS)(y)


class _Step(NamedTuple):
    """One time step's views of an LSTM's buffers.

    They are made once: slicing afresh would cost as much as a small layer's sums.
    """

    inputs: np.ndarray  # the last state, this step's input, and 1
    gates: np.ndarray  # output, input, forget, candidate
    sigmoids: np.ndarray  # the first three gates
    cell_gates: np.ndarray  # input and forget
    cell_sources: np.ndarray  # what those two let through: candidate and last cell
    output_gate: np.ndarray
    candidate: np.ndarray
    cell: np.ndarray
    tanh_cell: np.ndarray
    state: np.ndarray


class LSTM(Layer):
    """An LSTM. The rows of its matrix are the gates, and the columns their inputs.

    The loops write each result into a buffer (NumPy's last argument), because making
    a new array for it would take longer than the arithmetic.
    """

    def __init__(self, n_inputs: int, units: int, sequences: bool) -> None:
        super().__init__(units + n_inputs, 4 * units)
        self.units = units
        self.sequences = sequences  # whether every step's state is given, or the last
        # By the shape of a batch: training and validation take turns with theirs.
        self._buffers: dict[tuple[int, int], tuple[np.ndarray, list[_Step]]] = {}

    def initialise(self, rng: np.random.Generator) -> None:
        """As Keras does: an orthogonal recurrence, and an open forget gate."""
        super().initialise(rng)
        orthogonal, _ = np.linalg.qr(rng.normal(size=(4 * self.units, self.units)))
        self.weights[:, : self.units] = orthogonal
        forget_gate = slice(2 * self.units, 3 * self.units)
        self.weights[forget_gate, -1] = 1

    def _allocate(self, n_steps: int, n_windows: int) -> tuple[np.ndarray, list[_Step]]:
        inputs = np.zeros((n_steps + 1, self.n_inputs + 1, n_windows), np.float32)
        inputs[:, -1] = 1
        # For each step: the four gates, the last cell, and tanh of the new cell.
        values = np.zeros((n_steps + 1, 6, self.units, n_windows), np.float32)
        steps = [
            _Step(
                inputs=inputs[t],
                gates=values[t, :4],
                sigmoids=values[t, :3],
                cell_gates=values[t, 1:3],
                cell_sources=values[t, 3:5],
                output_gate=values[t, 0],
                candidate=values[t, 3],
                cell=values[t + 1, 4],
                tanh_cell=values[t, 5],
                state=inputs[t + 1, : self.units],
            )
            for t in range(n_steps)
        ]
        return inputs, steps

    def forward(self, x: np.ndarray) -> np.ndarray:
        n_steps, _, n_windows = x.shape
        if (n_steps, n_windows) not in self._buffers:
            self._buffers[n_steps, n_windows] = self._allocate(n_steps, n_windows)
        self._inputs, self._steps = self._buffers[n_steps, n_windows]
        self._inputs[:-1, self.units : -1] = x
        # sigmoid(a) = (1 + tanh(a / 2)) / 2, so one tanh serves all four gates.
        weights = self.weights.reshape(4, self.units, -1).copy()
        weights[:3] *= _HALF
        terms = np.empty((2, self.units, n_windows), np.float32)
        written, kept = terms
        for step in self._steps:
            np.matmul(weights, step.inputs, step.gates)
            np.tanh(step.gates, step.gates)
            sigmoids = step.sigmoids
            sigmoids *= _HALF
            sigmoids += _HALF
            np.multiply(step.cell_gates, step.cell_sources, terms)
            np.add(written, kept, step.cell)
            np.tanh(step.cell, step.tanh_cell)
            np.multiply(step.output_gate, step.tanh_cell, step.state)
        return self._inputs[1:, : self.units] if self.sequences else step.state

    def backward(self, slope: np.ndarray, pass_on: bool = True) -> Any:
        """Back-propagation through time. `d_x` is the loss's derivative by `x`."""
        units = self.units
        n_steps = len(self._steps)
        n_windows = slope.shape[-1]
        n_passed = self.n_inputs if pass_on else units
        transposed = np.ascontiguousarray(self.weights[:, :n_passed].T)
        inputs = np.ascontiguousarray(self._inputs[:-1].transpose(0, 2, 1))

        d_x = np.zeros((n_steps, n_passed - units, n_windows), np.float32)
        d_inputs = np.zeros((n_passed, n_windows), np.float32)
        d_state = d_inputs[:units]
        d_cell = np.zeros((units, n_windows), np.float32)
        d_cell_sources = np.zeros((2, units, n_windows), np.float32)
        d_written, d_kept = d_cell_sources
        d_gates = np.empty((4, units, n_windows), np.float32)
        d_all_gates = d_gates.reshape(-1, n_windows)
        d_sigmoids = d_gates[:3]
        d_output_gate = d_gates[0]
        d_cell_gates = d_gates[1:3]
        d_candidate = d_gates[3]

        gradient = self.gradient.reshape(4, units, -1)
        gradient[...] = 0
        step_gradient = np.empty_like(gradient)
        negligible = 0 if self.sequences else _ROUNDING * np.abs(slope).max()
        if not self.sequences:
            d_state += slope
        for t in reversed(range(n_steps)):
            step = self._steps[t]
            if self.sequences:
                d_state += slope[t]
            # state = o·tanh(c), so its derivative by c is o − state·tanh(c).
            np.multiply(step.state, step.tanh_cell, d_cell)
            np.subtract(step.output_gate, d_cell, d_cell)
            d_cell *= d_state
            d_cell += d_kept
            np.multiply(step.cell_gates, d_cell, d_cell_sources)
            # A sigmoid s has the derivative s·(1 − s).
            np.subtract(_ONE, step.sigmoids, d_sigmoids)
            d_output_gate *= step.state
            d_output_gate *= d_state
            d_cell_gates *= step.cell_sources
            d_cell_gates *= d_cell_sources
            # A tanh g has the derivative 1 − g².
            np.multiply(step.candidate, step.candidate, d_candidate)
            np.subtract(_ONE, d_candidate, d_candidate)
            d_candidate *= d_written

            gradient += np.matmul(d_gates, inputs[t], step_gradient)
            np.dot(transposed, d_all_gates, d_inputs)
            if pass_on:
                d_x[t] = d_inputs[units:]
            time_to_check = (t + 1) % _STEPS_BETWEEN_CHECKS == 0
            if time_to_check and np.abs(d_cell).max() < negligible:
                break  # what is left is below rounding, and denormal numbers are slow
        return d_x

    def keras_weights(self, matrix: np.ndarray) -> list[np.ndarray]:
        columns = np.roll(matrix, -self.units, axis=0).T  # Keras has the output last
        return [columns[self.units : -1], columns[: self.units], columns[-1]]

    def keras_twin(self, x: "KerasTensor") -> "KerasTensor":
        from keras import layers

        lstm = layers.LSTM(self.units, return_sequences=self.sequences)
        y = lstm(x)
        lstm.set_weights(self.keras_weights(self.weights))
        return y
