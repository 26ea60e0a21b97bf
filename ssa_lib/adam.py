"""The Adam optimiser on one flat vector of weights, with Keras's constants."""

import numpy as np


class Adam:
    """Updates `weights` in place, so that layers which are views of it follow."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights, self.steps = weights, 0
        self._mean, self._square = np.zeros_like(weights), np.zeros_like(weights)

    def step(self, gradient: np.ndarray, rate: float) -> None:
        """Take one step down `gradient`."""
        self.steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.001 * (gradient * gradient - self._square)
        size = float(rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps))
        self.weights -= size * self._mean / (np.sqrt(self._square) + 1e-7)
