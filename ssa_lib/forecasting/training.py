"""Training one network: Adam, a learning rate halved on a plateau, and early stopping."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ssa_lib.adam import Adam
from ssa_lib.forecasting.network import Network
from ssa_lib.forecasting.windows import ahead, behind

PATIENCE, PLATEAU = (
    10,
    3,
)  # epochs without a better validation loss before stopping, and before halving the rate
_AVERAGED_EPOCHS = 0.5
_PREDICTED_AT_ONCE = 64


@dataclass
class Examples:
    """What a network reads and should say. Windows are cut a batch at a time, never all at once."""

    rows: np.ndarray  # (time, feature)
    known: np.ndarray  # (time + horizon, column): values known in advance
    origins: np.ndarray  # the last row of each window
    wanted: np.ndarray  # (origin, step ahead); NaN where there is no reading

    def inputs(
        self, window: int, chosen: Any = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """The network's two inputs for some of the origins."""
        origins = self.origins[chosen]
        known = ahead(self.known, origins, self.wanted.shape[1])
        return behind(self.rows, origins, window), known.reshape(
            len(origins), known[0].size
        )

    def network(
        self, params: Mapping[str, Any], weights: np.ndarray | float = 0
    ) -> Network:
        """A network of the shape that these examples need."""
        horizon = self.wanted.shape[1]
        network = Network(
            params, self.rows.shape[1], horizon * self.known.shape[1], horizon
        )
        network.weights[:] = weights
        return network

    def predict(self, network: Network) -> np.ndarray:
        """The network's outputs at every origin."""
        starts = range(0, len(self.origins), _PREDICTED_AT_ONCE)
        batches = (
            self.inputs(network.window, slice(start, start + _PREDICTED_AT_ONCE))
            for start in starts
        )
        return np.concatenate([network.forward(*batch) for batch in batches])


@dataclass
class Trained:
    """The best epoch's weights, and for each epoch its learning rate, training loss and validation loss."""

    weights: np.ndarray
    best_epoch: int = 0
    history: list[tuple[float, float, float]] = field(default_factory=list)

    @property
    def loss(self) -> float:
        return self.history[self.best_epoch][2]

    @property
    def rates(self) -> list[float]:
        """The learning rates that led to the best epoch: the recipe for a refit."""
        return [rate for rate, _, _ in self.history[: self.best_epoch + 1]]


def mean_loss(errors: np.ndarray, loss: str) -> float:
    """MSE or MAE over the errors that are not NaN."""
    return float(
        np.nanmean(errors**2 if loss == "mse" else np.abs(errors), dtype=float)
    )


def _epoch(
    network: Network,
    adam: Adam,
    examples: Examples,
    batches: Any,
    rate: float,
    loss: str,
    rng: Any,
) -> Any:
    """Take a step for each batch, and yield its errors."""
    for batch in batches:
        errors = (
            network.forward(*examples.inputs(network.window, batch), rng)
            - examples.wanted[batch]
        )
        slope = np.where(
            np.isnan(errors), 0, 2 * errors if loss == "mse" else np.sign(errors)
        )
        adam.step(network.backward(slope / errors.size), rate)
        yield errors


def train_by_epoch(
    params: Mapping[str, Any],
    examples: Examples,
    validation: Examples | None,
    rates: Sequence[float],
    seed: int,
    loss: str = "mse",
    epoch_size: int | None = None,
) -> Iterator[Trained]:
    """Train for at most one epoch a rate, yielding the state after each.

    An epoch is a random `epoch_size` of the windows, or all of them. The weights that are validated and
    kept are a running average over about half an epoch, which is steadier than the last step's. Without
    `validation` the rates are followed exactly and the last epoch is kept.
    """
    rng = np.random.default_rng(seed)
    network, averaged = examples.network(params), examples.network(params)
    network.initialise(rng)
    adam, state = Adam(network.weights), Trained(averaged.weights)
    size = min(params["batch_size"], len(examples.origins))
    n_batches = max(
        1, min(epoch_size or len(examples.origins), len(examples.origins)) // size
    )
    halvings = 0
    for epoch, planned in enumerate(rates):
        rate, errors = planned / 2**halvings, []
        batches = rng.permutation(len(examples.origins))[: n_batches * size].reshape(
            n_batches, size
        )
        for batch_errors in _epoch(network, adam, examples, batches, rate, loss, rng):
            errors.append(batch_errors)
            memory = min(adam.steps, max(1.0, _AVERAGED_EPOCHS * n_batches))
            averaged.weights += (network.weights - averaged.weights) / memory
        checked = (
            mean_loss(validation.predict(averaged) - validation.wanted, loss)
            if validation
            else np.nan
        )
        state.history.append((rate, mean_loss(np.concatenate(errors), loss), checked))
        if epoch == 0 or not validation or checked < state.loss:
            state.weights, state.best_epoch = averaged.weights.copy(), epoch
        yield state
        waited = epoch - state.best_epoch
        if waited >= PATIENCE:
            return
        halvings += waited > 0 and waited % PLATEAU == 0


def train(*arguments: Any, **options: Any) -> Trained:
    """`train_by_epoch`, to the end."""
    *_, state = train_by_epoch(*arguments, **options)
    return state
