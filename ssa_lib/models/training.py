"""The one training loop, for the LSTM, the BP network and any Keras model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from ssa_lib.models.adam import Adam
from ssa_lib.models.examples import Examples, Loss

PATIENCE = 10  # epochs without a better validation loss before training stops
PLATEAU = 3  # such epochs before the learning rate is halved


class Network(Protocol):
    """What the loop needs of a network. `inputs` is `examples.x[batch]`."""

    weights: np.ndarray  # all of them in one flat vector, which the loop changes

    def learn(
        self, inputs: Any, wanted: np.ndarray, loss: Loss
    ) -> tuple[np.ndarray, np.ndarray]:
        """One batch's errors, with dropout on, and the gradient of its loss."""

    def predict(self, x: Any) -> np.ndarray:
        """The outputs for all of `x`, with dropout off."""


@dataclass
class Plan:
    """How long to train, and how fast."""

    rates: Sequence[float]  # a learning rate for each epoch, at most
    batch_size: int
    n_batches: int  # in an epoch
    averaged_steps: float = 1  # the weights kept are a running mean over this many


class Epoch(NamedTuple):
    """A line of the training history."""

    rate: float
    training_loss: float
    validation_loss: float


@dataclass
class Trained:
    """The best epoch so far, and the history of all."""

    weights: np.ndarray
    errors: np.ndarray = field(default_factory=lambda: np.empty(0))  # on validation
    best_epoch: int = 0
    history: list[Epoch] = field(default_factory=list)

    @property
    def loss(self) -> float:
        return self.history[self.best_epoch].validation_loss

    @property
    def rates(self) -> list[float]:
        """The learning rates that led to the best epoch: the recipe for a refit."""
        return [epoch.rate for epoch in self.history[: self.best_epoch + 1]]


def falling_rates(first: float, n_epochs: int) -> list[float]:
    """Learning rates that fall to zero along half a cosine."""
    progress = (np.arange(n_epochs) + 0.5) / n_epochs
    return (first * np.cos(progress * np.pi / 2) ** 2).tolist()


def _batches(n_examples: int, plan: Plan, rng: np.random.Generator) -> np.ndarray:
    """An epoch's batches, a row each. No example comes twice before all have come."""
    needed = plan.n_batches * plan.batch_size
    passes = math.ceil(needed / n_examples)
    order = np.concatenate([rng.permutation(n_examples) for _ in range(passes)])
    return order[:needed].reshape(plan.n_batches, plan.batch_size)


def _errors_with(
    weights: np.ndarray, network: Network, examples: Examples
) -> np.ndarray:
    """The errors that the network would make with other weights."""
    own = network.weights.copy()
    network.weights[:] = weights
    errors = network.predict(examples.x) - examples.y
    network.weights[:] = own
    return errors


def train_by_epoch(
    network: Network,
    examples: Examples,
    plan: Plan,
    rng: np.random.Generator,
    validation: Examples | None = None,
) -> Iterator[Trained]:
    """Train with Adam, and yield the state after each epoch.

    With `validation`, the rate is halved on a plateau, training stops early, and the
    best epoch is kept. Without it, the plan is followed exactly and the last is kept.
    """
    adam = Adam(network.weights)
    averaging = plan.averaged_steps > 1
    average = np.zeros_like(network.weights) if averaging else network.weights
    state = Trained(average)
    halvings = 0
    for epoch, planned_rate in enumerate(plan.rates):
        rate = planned_rate / 2**halvings
        batches = _batches(len(examples.y), plan, rng)
        training_errors = []
        for batch, wanted in zip(batches, examples.y[batches], strict=True):
            errors, gradient = network.learn(examples.x[batch], wanted, examples.loss)
            adam.step(gradient, rate)
            training_errors.append(errors)
            if averaging:
                memory = min(adam.steps, plan.averaged_steps)
                average += (network.weights - average) / memory
        training_loss = examples.loss.mean(np.concatenate(training_errors))

        validation_loss = math.nan
        if validation:
            errors = _errors_with(average, network, validation)
            validation_loss = validation.loss.mean(errors)
        state.history.append(Epoch(rate, training_loss, validation_loss))
        if epoch == 0 or not validation or validation_loss < state.loss:
            state.weights = average.copy()
            state.errors = errors
            state.best_epoch = epoch
        yield state

        waited = epoch - state.best_epoch
        if waited >= PATIENCE:
            return
        if waited > 0 and waited % PLATEAU == 0:
            halvings += 1


def last(states: Iterator[Trained]) -> Trained:
    """Run a training to its end."""
    *_, state = states
    return state
