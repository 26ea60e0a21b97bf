"""What a search minimises: a configuration's error on rows that it has not seen."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ssa_lib.errors import one_line
from ssa_lib.models.family import Family, Params, Stage
from ssa_lib.models.training import Epoch
from ssa_lib.pipeline.team import Fold, Member
from ssa_lib.threads import one_thread

# From errors in the target's units, shaped (example, output), to the one number
# "error" and anything else that is worth logging.
Measure = Callable[[np.ndarray], dict[str, Any]]

Trial = Callable[[Params], Any]  # what `tune` calls

_STALL_EPOCHS = 2  # a trial ends when this many more epochs ...
_STALL_SHARE = 0.998  # ... leave this share of its error


@dataclass
class Final:
    """How one full training did on the validation part."""

    error: float = np.nan
    handicap: float = 1.0
    estimates: np.ndarray = field(default_factory=lambda: np.empty(0))
    settled: Params = field(default_factory=dict)
    history: Sequence[Epoch] = ()
    failure: str = ""


@dataclass
class Objective:
    """All that a worker needs to judge a configuration. It holds no test row."""

    family: Family
    folds: Sequence[Fold]
    measure: Measure
    fixed: Params  # passed to the family with every configuration
    seed: int
    with_size: bool = False  # whether the model's size is a second objective

    def member(self, params: Params, seed: int | None = None) -> Member:
        """A model with this configuration, not yet fitted."""
        seed = self.seed if seed is None else seed
        return Member(self.family, self.fixed | params, seed)

    def _stages(
        self, member: Member, quick: bool
    ) -> Iterator[tuple[Stage, dict[str, Any]]]:
        """After each stage of training: the last fold's model, and the measure."""
        trainings = []
        units = []
        for fold in self.folds:
            training, validation = fold.examples(member)
            units.append(validation.unit)
            trainings.append(
                self.family.stages(
                    member.params, training, validation, member.seed, quick
                )
            )
        for stages in zip(*trainings, strict=False):
            errors = [
                stage.errors * unit for stage, unit in zip(stages, units, strict=True)
            ]
            yield stages[-1], self.measure(np.concatenate(errors))

    def __call__(self, params: Params) -> Generator[float, None, dict[str, Any]]:
        """One trial. A network reports after each epoch, so that `tune` can stop it."""
        errors: list[float] = []
        with one_thread():
            for stage, notes in self._stages(self.member(params), quick=True):
                errors.append(notes["error"])
                fitness = notes["error"] * stage.handicap
                if stage.history and not self.with_size:
                    yield fitness
                if _stalled(errors):
                    break
        size = self.family.size(stage.state)
        value = (errors[-1], size) if self.with_size else fitness
        return notes | {"value": value, "size": size, "fitness": fitness}

    def final(self, member: Member) -> Final:
        """One full training, and its estimates for the last fold."""
        try:
            with one_thread():
                *_, (stage, notes) = self._stages(member, quick=False)
                estimates = self.folds[-1].held_out.estimates(member, stage.state)
        except Exception as error:  # one model's failure must not lose the search
            return Final(failure=one_line(error))
        if not np.isfinite(notes["error"]):
            return Final(failure="training diverged")
        return Final(
            notes["error"], stage.handicap, estimates, stage.settled, stage.history
        )


def _stalled(errors: list[float]) -> bool:
    if len(errors) <= _STALL_EPOCHS:
        return False
    return errors[-1] > _STALL_SHARE * errors[-1 - _STALL_EPOCHS]
