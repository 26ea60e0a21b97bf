"""A back-propagation network: one hidden tanh layer, and a linear output a target."""

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from ssa_lib.models.examples import Examples, Loss
from ssa_lib.models.family import Family, Params, State
from ssa_lib.models.geometry import evenly, whitener
from ssa_lib.models.training import Plan, falling_rates, last, train_by_epoch
from ssa_lib.optimizers import minimize

EPOCHS = 20
BATCHES = 50  # in an epoch, however many rows there are
BATCH_SIZE = 64
_BOUND = 5.0  # standard deviations: one wild reading would saturate every unit
_START_EVALUATIONS = 660  # 20 sparrows for 29 iterations
_START_ROWS = 1000  # on which the sparrows judge the starting weights


def forward(layers: list[np.ndarray], x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hidden units' activations, and the outputs."""
    hidden_weights, output_weights, hidden_bias, output_bias = layers
    hidden = np.tanh(np.dot(x, hidden_weights) + hidden_bias)
    return hidden, np.dot(hidden, output_weights) + output_bias


def _views(vector: np.ndarray, shapes: list[tuple[int, ...]]) -> list[np.ndarray]:
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    parts = np.split(vector, ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


class BPNetwork:
    """Its loss includes `penalty` times the sum of the squared weights, biases aside.

    The penalty is divided by a batch's number of values, as its errors are.
    """

    def __init__(
        self, n_inputs: int, units: int, n_outputs: int, penalty: float
    ) -> None:
        shapes: list[tuple[int, ...]]
        shapes = [(n_inputs, units), (units, n_outputs), (units,), (n_outputs,)]
        n_penalised = units * (n_inputs + n_outputs)
        self.weights = np.zeros(n_penalised + units + n_outputs, np.float32)
        self.gradient = np.zeros_like(self.weights)
        self.layers = _views(self.weights, shapes)
        self._gradients = _views(self.gradient, shapes)
        self._penalised = self.weights[:n_penalised]
        self._penalised_gradient = self.gradient[:n_penalised]
        self._penalty = penalty

    def initialise(self, rng: np.random.Generator) -> None:
        """Glorot-uniform weights and zero biases."""
        for matrix in self.layers[:2]:
            limit = np.sqrt(6 / sum(matrix.shape))
            matrix[:] = rng.uniform(-limit, limit, matrix.shape)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return forward(self.layers, x)[1]

    def learn(
        self, inputs: np.ndarray, wanted: np.ndarray, loss: Loss
    ) -> tuple[np.ndarray, np.ndarray]:
        hidden, outputs = forward(self.layers, inputs)
        errors = outputs - wanted
        d_outputs = loss.slope(errors)
        d_hidden = np.dot(d_outputs, self.layers[1].T) * (1 - hidden * hidden)

        hidden_weights, output_weights, hidden_bias, output_bias = self._gradients
        np.dot(inputs.T, d_hidden, out=hidden_weights)
        np.dot(hidden.T, d_outputs, out=output_weights)
        np.add.reduce(d_hidden, axis=0, out=hidden_bias)
        np.add.reduce(d_outputs, axis=0, out=output_bias)
        self._penalised_gradient += 2 * self._penalty / errors.size * self._penalised
        return errors, self.gradient


def _sparrow_start(network: BPNetwork, examples: Examples, seed: int) -> None:
    """Let a sparrow search choose the starting weights."""
    rows = evenly(np.arange(len(examples.y)))[:_START_ROWS]
    x = examples.x[rows]
    y = examples.y[rows]

    def loss(weights: np.ndarray) -> float:
        network.weights[:] = weights
        return examples.loss.mean(network.predict(x) - y)

    box = [(-1.0, 1.0)] * len(network.weights)
    best = minimize(loss, box, optimizer="ssa", n_evals=_START_EVALUATIONS, seed=seed)
    network.weights[:] = best.x


class BPFamily(Family):
    label = "BP network"
    space = {  # the published ranges of SSA-BP, and our whitening
        "units": IntDistribution(5, 80),
        "learning_rate": FloatDistribution(1e-3, 0.1, log=True),
        "penalty": FloatDistribution(1e-4, 0.1, log=True),
        "whitening": FloatDistribution(0, 1),
    }
    usual = {"units": 20, "learning_rate": 0.01, "penalty": 1e-3, "whitening": 0.0}
    starts = [usual]
    trial_rows = 40_000  # a training takes the same number of steps on any table
    cross_validated = False

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        """Train while the learning rate falls to zero along half a cosine."""
        bounded = examples.x.clip(-_BOUND, _BOUND)
        n_inputs = bounded.shape[1]
        matrix = whitener(bounded, params["whitening"]) * np.sqrt(n_inputs)
        x = (bounded @ matrix).astype(np.float32)
        whitened = Examples(x, examples.y.astype(np.float32), examples.loss)

        rng = np.random.default_rng(seed)
        n_outputs = examples.y.shape[1]
        network = BPNetwork(x.shape[1], params["units"], n_outputs, params["penalty"])
        network.initialise(rng)
        if params.get("sparrow_start"):
            _sparrow_start(network, whitened, seed)

        rates = falling_rates(params["learning_rate"], EPOCHS)
        plan = Plan(rates, BATCH_SIZE, BATCHES)
        last(train_by_epoch(network, whitened, plan, rng))
        layers = [layer.astype(float) for layer in network.layers]
        return {"bound": _BOUND, "matrix": matrix, "layers": layers}

    def predict(self, state: State, x: np.ndarray) -> np.ndarray:
        bounded = x.clip(-state["bound"], state["bound"])
        return forward(state["layers"], bounded @ state["matrix"])[1]

    def size(self, state: State) -> int:
        """The number of weights."""
        return sum(layer.size for layer in state["layers"])
