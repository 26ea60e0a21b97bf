"""The Adam optimiser (Kingma and Ba 2015) on one flat vector of weights."""

import numpy as np

# Keras's defaults: the share of each running mean that a step replaces, and epsilon.
_MEAN_UPDATE = 0.1
_SQUARE_UPDATE = 0.001
_EPSILON = 1e-7


class Adam:
    """Updates `weights` in place, so that layers which are views of it follow."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights
        self.steps = 0
        self._mean = np.zeros_like(weights)
        self._square = np.zeros_like(weights)

    def step(self, gradient: np.ndarray, rate: float) -> None:
        """Take one step down `gradient`."""
        self.steps += 1
        self._mean += _MEAN_UPDATE * (gradient - self._mean)
        self._square += _SQUARE_UPDATE * (gradient * gradient - self._square)
        # Both means start at zero, so the early ones are too small by these factors.
        mean_bias = 1 - (1 - _MEAN_UPDATE) ** self.steps
        square_bias = 1 - (1 - _SQUARE_UPDATE) ** self.steps
        size = float(rate * square_bias**0.5 / mean_bias)
        self.weights -= size * self._mean / (np.sqrt(self._square) + _EPSILON)
