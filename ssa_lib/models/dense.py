"""A dense network: two hidden ReLU layers, beside a straight path from the inputs."""

from typing import TYPE_CHECKING, Any

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from ssa_lib.models.examples import Examples, Loss
from ssa_lib.models.family import Family, Params, State
from ssa_lib.models.layers import Dense, share_vectors
from ssa_lib.models.ridge import PENALTY, USUAL_PENALTY
from ssa_lib.models.training import Plan, falling_rates, last, train_by_epoch

if TYPE_CHECKING:
    from keras import KerasTensor

WILD_ERROR = 1.5  # standard deviations; a larger error pulls no harder (Huber)
_EPOCHS = 5
_BATCHES = 150  # in an epoch, at most
_ROWS_FOR_A_BATCH = 30  # so a short table gets fewer steps, and is not learnt by heart
_BATCH_SIZE = 192
_LEAST_SPREAD = 0.1  # added to each column's, so that a rare flag is not blown up


class Perceptron:
    """The layers, on (feature, example) arrays. An LSTM uses them as its head."""

    def __init__(self, n_inputs: int, units: int, n_outputs: int) -> None:
        narrower = (units + 1) // 2
        self.first = Dense(n_inputs, units)
        self.second = Dense(units, narrower)
        self.output = Dense(narrower + n_inputs, n_outputs)
        self.layers = [self.first, self.second, self.output]

    def initialise(self, rng: np.random.Generator) -> None:
        """The output starts at zero, so that a correction does no harm at first."""
        self.first.initialise(rng)
        self.second.initialise(rng)

    def forward(self, x: np.ndarray) -> np.ndarray:
        self._first = np.maximum(self.first.forward(x), 0)
        self._second = np.maximum(self.second.forward(self._first), 0)
        return self.output.forward(np.concatenate([self._second, x]))

    def backward(self, slope: np.ndarray, pass_on: bool = True) -> Any:
        """Store the gradient. If asked, return the loss's derivative by the inputs."""
        slope, straight = np.split(self.output.backward(slope), [len(self._second)])
        slope = self.second.backward(slope * (self._second > 0))
        slope = self.first.backward(slope * (self._first > 0), pass_on)
        return slope + straight if pass_on else None

    def keras_twin(self, x: "KerasTensor") -> "KerasTensor":
        from keras import layers

        hidden = layers.ReLU()(self.first.keras_twin(x))
        hidden = layers.ReLU()(self.second.keras_twin(hidden))
        return self.output.keras_twin(layers.Concatenate()([hidden, x]))


def weight_decay(params: Params, examples: Examples) -> np.float32:
    """The penalty's derivative, as a multiple of a weight. More cases need less."""
    n_cases = examples.n_cases or len(examples.y)
    return np.float32(2 * params.get("penalty", 0) / n_cases)


class DenseNetwork:
    """A `Perceptron` that can be trained on a table."""

    def __init__(self, n_inputs: int, units: int, n_outputs: int) -> None:
        self.body = Perceptron(n_inputs, units, n_outputs)
        self.weights, self.gradient = share_vectors(self.body.layers)
        self.decay = np.float32(0)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.body.forward(x.T).T

    def learn(
        self, inputs: np.ndarray, wanted: np.ndarray, loss: Loss
    ) -> tuple[np.ndarray, np.ndarray]:
        errors = self.predict(inputs) - wanted
        slope = loss.slope(errors.clip(-WILD_ERROR, WILD_ERROR))
        self.body.backward(slope.T, pass_on=False)
        self.gradient += self.decay * self.weights
        return errors, self.gradient


class DenseFamily(Family):
    label = "dense network"
    space = {
        "units": IntDistribution(16, 64, log=True),
        "learning_rate": FloatDistribution(1e-3, 1e-2, log=True),
        "penalty": PENALTY,
    }
    usual = {"units": 48, "learning_rate": 0.005, "penalty": USUAL_PENALTY}
    trial_rows = 10_000
    final_rows = 40_000

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        centre = examples.x.mean(axis=0)
        spread = examples.x.std(axis=0) + _LEAST_SPREAD
        x = ((examples.x - centre) / spread).astype(np.float32)
        examples = examples.with_arrays(x, examples.y.astype(np.float32))
        shape = (x.shape[1], params["units"], examples.y.shape[1])
        rng = np.random.default_rng(seed)
        network = DenseNetwork(*shape)
        network.body.initialise(rng)
        network.decay = weight_decay(params, examples)

        rates = falling_rates(params["learning_rate"], _EPOCHS)
        plan = Plan(
            rates,
            min(_BATCH_SIZE, len(x)),
            min(_BATCHES, len(x) // _ROWS_FOR_A_BATCH + 1),
        )
        trained = last(train_by_epoch(network, examples, plan, rng))
        scaler = {"centre": centre, "spread": spread}
        return {"shape": shape, "weights": trained.weights} | scaler

    def predict(self, state: State, x: np.ndarray) -> np.ndarray:
        network = DenseNetwork(*state["shape"])
        network.weights[:] = state["weights"]
        scaled = (x - state["centre"]) / state["spread"]
        return network.predict(scaled.astype(np.float32))
