"""What all networks that read windows share: their space, and how they are trained."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from ssa_lib.errors import InputError
from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Params, Space, Stage, State
from ssa_lib.models.training import (
    Network,
    Plan,
    Trained,
    falling_rates,
    last,
    train_by_epoch,
)

if TYPE_CHECKING:
    import keras

FULL_EPOCH_SIZE = 16384  # the most windows in an epoch, drawn afresh each time
_TRIAL_DIVISOR = 3  # a trial gets a third of the epochs
_COST_EXPONENT = 0.007  # a network that costs twice as much must be 0.5% more accurate
_SMALL_WORK = 1e5  # multiplications for a window, at which the handicap is 1
_AVERAGED_EPOCHS = 0.5  # the mean of the latest weights is steadier than the last


class SequenceFamily(Family):
    """Networks that read `Windows`. They train by epoch, so a trial can be pruned."""

    space: Space = {  # the published ranges of SSA-LSTM
        "units": IntDistribution(16, 128, log=True),
        "learning_rate": FloatDistribution(1e-4, 1e-2, log=True),
        "batch_size": IntDistribution(16, 128, log=True),
        "dropout": FloatDistribution(0.1, 0.5),
    }
    usual = {  # the values that most tutorials use
        "window": 24,
        "units": 50,
        "learning_rate": 0.001,
        "batch_size": 32,
        "dropout": 0.2,
    }
    reads_windows = True
    has_step_head = False  # whether it can read a row of features for each step ahead
    trial_rows = 2048  # in each epoch
    final_rows = 8192  # in a blend
    cross_validated = False

    @abstractmethod
    def network(
        self, params: Params, examples: Examples, rng: np.random.Generator
    ) -> Network:
        """A new network for these examples, with its starting weights."""

    @abstractmethod
    def to_keras(self, state: State) -> "keras.Model":
        """A copy of the trained network, as a Keras model."""

    def work(self, params: Params, steps: int, n_weights: int) -> float:
        """Roughly how many multiplications one window costs."""
        return steps * n_weights

    def check(self, params: Params, examples: Examples) -> None:
        require_rates(params)

    def train(
        self,
        params: Params,
        examples: Examples,
        rates: Sequence[float],
        seed: int,
        validation: Examples | None = None,
        epoch_size: int = FULL_EPOCH_SIZE,
    ) -> Iterator[Trained]:
        """Train a new network for at most an epoch a rate, yielding after each."""
        rng = np.random.default_rng(seed)
        network = self.network(params, examples, rng)
        batch_size = min(params["batch_size"], len(examples.y))
        n_batches = max(1, min(epoch_size, len(examples.y)) // batch_size)
        plan = Plan(rates, batch_size, n_batches, _AVERAGED_EPOCHS * n_batches)
        return train_by_epoch(network, examples, plan, rng, validation)

    def stages(
        self,
        params: Params,
        training: Examples,
        validation: Examples,
        seed: int,
        quick: bool,
    ) -> Iterator[Stage]:
        """A stage for each epoch. Near-ties go to the network that does less work."""
        epochs = params["epochs"]
        epoch_size = FULL_EPOCH_SIZE
        if quick:
            epochs = math.ceil(epochs / _TRIAL_DIVISOR)
            epoch_size = self.trial_rows
        rates = [params["learning_rate"]] * epochs
        for best in self.train(params, training, rates, seed, validation, epoch_size):
            work = self.work(params, training.x.steps, best.weights.size)
            yield Stage(
                state=self.state(params, training, best.weights),
                errors=best.errors,
                settled={"rates": best.rates},
                history=best.history,
                handicap=(work / _SMALL_WORK) ** _COST_EXPONENT,
            )

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        """Follow the rates that `stages` has settled, if it has run."""
        rates = params.get("rates")
        rates = rates or falling_rates(params["learning_rate"], params["epochs"])
        trained = last(self.train(params, examples, rates, seed))
        return self.state(params, examples, trained.weights)

    def state(self, params: Params, examples: Examples, weights: np.ndarray) -> State:
        """All that is needed to build the trained network again."""
        return {"params": params, "shape": shape_of(examples), "weights": weights}


def require_rates(params: Params) -> None:
    """Refuse a dropout or a learning rate with which nothing could be learnt."""
    for name in ("dropout", "learning_rate"):
        if params[name] >= 1:
            raise InputError(
                f"{name}={params[name]!r} is not allowed: "
                "give a number between 0 and 1."
            )


def shape_of(examples: Examples) -> dict[str, int]:
    """The sizes of a network's inputs and outputs."""
    return {
        "steps": examples.x.steps,
        "n_columns": examples.x.n_columns,
        "n_known": examples.x.n_known,
        "n_outputs": examples.y.shape[1],
    }
