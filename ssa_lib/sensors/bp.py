"""A back-propagation network: one hidden tanh layer and a linear output for each target, trained by Adam."""

from typing import Any

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from ssa_lib.adam import Adam
from ssa_lib.optimizers import minimize
from ssa_lib.sensors.training import Model, Training, in_units, standardised, whitener

SPACE = {
    "units": IntDistribution(5, 80),
    "learning_rate": FloatDistribution(1e-3, 0.1, log=True),
    "penalty": FloatDistribution(1e-4, 0.1, log=True),
    "whitening": FloatDistribution(0, 1),
}
STARTS = [{"units": 20, "learning_rate": 0.01, "penalty": 1e-3, "whitening": 0.0}]
STEPS, BATCH = 1000, 64
_BOUND = (
    5.0  # standard deviations: one wild reading would otherwise saturate every unit
)
_START_EVALUATIONS = 660  # 20 sparrows for 29 iterations


class Network:
    """The layers are views of one flat vector, `weights`, and their gradients are views of `gradient`."""

    def __init__(
        self, n_inputs: int, units: int, n_outputs: int, rng: np.random.Generator
    ) -> None:
        shapes = [(n_inputs, units), (units, n_outputs), (units,), (n_outputs,)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.weights, self.gradient = np.zeros((2, ends[-1]), np.float32)
        self.layers, self._slopes = (
            [
                part.reshape(shape)
                for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)
            ]
            for flat in (self.weights, self.gradient)
        )
        self._penalised = ends[1]
        for layer in self.layers[:2]:
            layer[:] = rng.uniform(-1, 1, layer.shape) * np.sqrt(
                6 / sum(layer.shape)
            )  # Glorot's rule

    def backward(
        self, z: np.ndarray, u: np.ndarray, importance: np.ndarray, penalty: float
    ) -> np.ndarray:
        """The gradient of half of: the batch's sum of importance·error², plus penalty·Σw², all over its rows."""
        hidden, output = forward(self.layers, z)
        error = (output - u) * importance
        blame = (error @ self.layers[1].T) * (1 - hidden * hidden)
        np.matmul(z.T, blame, out=self._slopes[0])
        np.matmul(hidden.T, error, out=self._slopes[1])
        blame.sum(axis=0, out=self._slopes[2])
        error.sum(axis=0, out=self._slopes[3])
        self.gradient[: self._penalised] += penalty * self.weights[: self._penalised]
        self.gradient /= len(z)
        return self.gradient


def forward(layers: list[np.ndarray], z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hidden units' activations and the outputs."""
    hidden = np.tanh(z @ layers[0] + layers[2])
    return hidden, hidden @ layers[1] + layers[3]


def fit(
    training: Training,
    params: dict[str, Any],
    shares: np.ndarray,
    sparrow_start: bool = False,
) -> Model:
    """Train for `STEPS` steps, while the learning rate falls to zero along half a cosine."""
    rng, (n, width) = np.random.default_rng(training.seed), training.z.shape
    bounded = training.z.clip(-_BOUND, _BOUND)
    matrix = whitener(bounded, params["whitening"]) * np.sqrt(width)
    known = np.isfinite(training.u)
    importance = known / known.mean(axis=0) * shares * len(shares)
    z, u, importance = (
        part.astype(np.float32)
        for part in (bounded @ matrix, np.nan_to_num(training.u), importance)
    )
    network = Network(z.shape[1], params["units"], len(shares), rng)
    order = np.concatenate([rng.permutation(n) for _ in range(STEPS * BATCH // n + 1)])

    def loss(weights: np.ndarray) -> float:
        network.weights[:], rows = weights, order[: min(n, 1000)]
        return float(
            np.mean(
                importance[rows] * (forward(network.layers, z[rows])[1] - u[rows]) ** 2
            )
        )

    if sparrow_start:
        box = [(-1.0, 1.0)] * len(network.weights)
        network.weights[:] = minimize(
            loss, box, optimizer="ssa", n_evals=_START_EVALUATIONS, seed=training.seed
        ).x
    adam, rates = (
        Adam(network.weights),
        params["learning_rate"] * np.cos(np.arange(STEPS) / STEPS * np.pi / 2) ** 2,
    )
    for rows, rate in zip(
        order[: STEPS * BATCH].reshape(STEPS, BATCH), rates.tolist(), strict=True
    ):
        batch = (
            z.take(rows, axis=0),
            u.take(rows, axis=0),
            importance.take(rows, axis=0),
        )
        adam.step(network.backward(*batch, params["penalty"]), rate)
    layers = [layer.astype(float) for layer in network.layers]
    return {
        "scales": training.scales,
        "bound": _BOUND,
        "matrix": matrix,
        "layers": layers,
    }


def predict(model: Model, x: np.ndarray) -> np.ndarray:
    """A column for each target."""
    z = (
        standardised(model["scales"], x).clip(-model["bound"], model["bound"])
        @ model["matrix"]
    )
    return in_units(model["scales"], forward(model["layers"], z)[1])


def size(model: Model) -> int:
    """The number of weights."""
    return sum(layer.size for layer in model["layers"])
