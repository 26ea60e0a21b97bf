"""The interface between the pipeline and a kind of model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution

from ssa_lib.models.examples import Examples
from ssa_lib.models.training import Epoch

Params = dict[str, Any]  # one configuration, by name
State = dict[str, Any]  # what a fit has learnt: arrays and numbers, nested freely
Space = Mapping[str, BaseDistribution]
ExampleFolds = Sequence[tuple[Examples, Examples]]  # training and validation


@dataclass
class Stage:
    """A model part of the way through its training, or at the end."""

    state: State
    errors: np.ndarray  # on the validation examples, scaled as they are
    settled: Params = field(default_factory=dict)  # what a refit must know
    history: Sequence[Epoch] = ()  # empty, unless it trains by epoch
    handicap: float = 1.0  # its error counts this many times, for what it costs


class Family(ABC):
    """A kind of model. A new one needs `label`, `space`, `fit` and `predict`.

    A family holds no data and nothing that it has learnt: that is the state, which
    `fit` returns and which is saved as it is.
    """

    label: str  # what a sentence calls it
    space: Space = {}  # the parameters to search
    starts: Sequence[Params] = ()  # configurations to try first
    usual: Params = {}  # what people use without a search
    reads_windows = False  # otherwise `x` is a table: an array (example, feature)
    reads_history = False  # or else the series itself, so it can only forecast
    trial_rows = 5000  # the most examples that a trial learns from
    final_rows = 20_000  # and a forecaster: a forest grows with them
    trust = 1.0  # its weight in a blend before any evidence: simple ones have more
    cross_validated = True  # whether a trial can afford several folds
    trains_apart = False  # in a worker even for one job, so with the workers' settings
    worker_bytes = 0.0  # memory that its libraries take in each worker

    @abstractmethod
    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        """Learn to give `examples.y` from `examples.x`."""

    @abstractmethod
    def predict(self, state: State, x: Any) -> np.ndarray:
        """The outputs for `x`, shaped (example, output)."""

    def stages(
        self,
        params: Params,
        training: Examples,
        validation: Examples,
        seed: int,
        quick: bool,
    ) -> Iterator[Stage]:
        """Train while watching the validation examples. `quick` is for a trial."""
        state = self.fit(params, training, seed)
        outputs = self.predict(state, validation.x)
        if not np.isfinite(outputs).all():
            raise FloatingPointError("training diverged")
        yield Stage(state, outputs - validation.y)

    def accepts(self, name: str) -> bool:
        """Whether a user's space may hold this parameter."""
        return name in self.space

    def check(self, params: Params, examples: Examples) -> None:  # noqa: B027
        """Raise `InputError` if no training could succeed with these parameters."""

    def prepare(self, folds: ExampleFolds, space: Space, seed: int) -> Params:
        """Do the work that all trials share. Returns any parameters it has settled."""
        return {}

    def size(self, state: State) -> int:
        """How large the model is: by default, how many numbers its arrays hold."""
        return sum(part.size for part in state.values() if isinstance(part, np.ndarray))

    def portable(self, state: State) -> State:
        """The state in a form that predicts without the user's code, to be saved."""
        return state

    def uses_gpu(self) -> bool:
        """Whether it trains on a GPU, which several processes cannot share."""
        return False
