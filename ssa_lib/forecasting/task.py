"""One series' training problem, as the workers see it: a network that corrects a simple forecast."""

import math
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ssa_lib.forecasting.training import Examples, Trained, train, train_by_epoch

SEARCH_EPOCH_SIZE, FULL_EPOCH_SIZE, _MOST_CHECKED = 2048, 16384, 2048
_COST_EXPONENT = 0.007  # a network twice as costly must be 0.5% more accurate
_STALLED = 0.998  # a trial ends when two more epochs leave this share of its error


def cost_factor(params: Mapping[str, Any], examples: Examples) -> float:
    """What a score is multiplied by so that near-ties go to the cheaper network. It counts work, not seconds."""
    network = examples.network(params)
    overhead = (
        400_000 * len(network.body) / params["batch_size"]
    )  # of a step's calls, in weights' worth of sums
    return (network.steps * (network.weights.size + overhead) / 1e5) ** _COST_EXPONENT


@dataclass
class Task:
    """Scaled data for fitting on some origins and, if there are any, validating on others."""

    rows: dict[str, np.ndarray]  # by the `inputs` parameter
    known: np.ndarray
    origins: np.ndarray
    residuals: dict[
        str, np.ndarray
    ]  # by the `base` parameter: actual minus base, at each origin
    n_fitted: int  # the origins after these are for validation
    spreads: dict[
        str, float
    ]  # by base: the size of its residuals, which the network sees divided by this
    loss: str
    epochs: int
    seed: int
    unit: float  # one scaled unit in the target's own units
    with_size: bool = False

    def examples(self, params: Mapping[str, Any], chosen: Any) -> Examples:
        wanted = self.residuals[params["base"]][chosen] / self.spreads[params["base"]]
        return Examples(
            np.asarray(self.rows[params["inputs"]]),
            self.known,
            self.origins[chosen],
            wanted,
        )

    def _split(
        self, params: Mapping[str, Any], most: int | None = None
    ) -> tuple[Examples, Examples]:
        later = np.random.default_rng(0).permutation(
            np.arange(self.n_fitted, len(self.origins))
        )[:most]
        return self.examples(params, slice(self.n_fitted)), self.examples(params, later)

    def error(self, params: Mapping[str, Any], loss: Any) -> Any:
        """A network's loss as an RMSE or MAE in the target's units."""
        return (
            (np.sqrt(loss) if self.loss == "mse" else loss)
            * self.spreads[params["base"]]
            * self.unit
        )

    def trial(
        self, params: Mapping[str, Any]
    ) -> Generator[float, None, dict[str, Any]]:
        """The search's objective: a short training that reports after each epoch."""
        fitting, validation = self._split(params, _MOST_CHECKED)
        factor, rates = (
            cost_factor(params, fitting),
            [params["learning_rate"]] * math.ceil(self.epochs / 3),
        )
        errors: list[float] = []
        with threadpool_limits(1):
            for state in train_by_epoch(
                params,
                fitting,
                validation,
                rates,
                self.seed,
                self.loss,
                SEARCH_EPOCH_SIZE,
            ):
                errors.append(error := float(self.error(params, state.loss)))
                if not self.with_size:
                    yield error * factor
                if len(errors) > 2 and error > _STALLED * errors[-3]:
                    break
        value = (error, state.weights.size) if self.with_size else error * factor
        return {
            "value": value,
            "error": error,
            "size": state.weights.size,
            "fitness": error * factor,
        }

    def train(
        self, params: Mapping[str, Any], seed: int, rates: list[float] | None = None
    ) -> Trained:
        """A full training with early stopping, or a refit that follows `rates`."""
        fitting, validation = self._split(params, 2 * _MOST_CHECKED)
        plan = rates or [params["learning_rate"]] * self.epochs
        with threadpool_limits(1):
            return train(
                params,
                fitting,
                None if rates else validation,
                plan,
                seed,
                self.loss,
                FULL_EPOCH_SIZE,
            )
