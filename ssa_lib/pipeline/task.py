"""What the pipeline asks of a forecasting or sensor problem."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import optuna

from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Params, Space
from ssa_lib.models.registry import fingerprint
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.objective import Measure, Objective, Trial
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import Selection
from ssa_lib.pipeline.space import untuned
from ssa_lib.pipeline.team import Fold, Member, Part
from ssa_lib.search.space import extremes


class Task(ABC):
    """A checked and split table, and the model to tune on it.

    Making one finds whatever is wrong with the input, before any training.
    """

    family: Family
    space: Space
    fixed: Params  # what the family is told besides the searched parameters
    search: Search
    measure: Measure
    starts: Sequence[Params] = ()  # the first trials
    worker_bytes = 0.0  # memory that the data take in each worker

    @abstractmethod
    def validation_folds(self, quick: bool) -> list[Fold]:
        """The folds on which every choice is made. `quick` ones have fewer rows."""

    @abstractmethod
    def test_fold(self) -> Fold:
        """All earlier rows to learn from, and the test rows."""

    def test_folds(self) -> list[Fold]:
        """The test rows in order, if the models are to be refitted along them."""
        return [self.test_fold()]

    @abstractmethod
    def all_rows(self) -> Part:
        """What the model that the user gets learns from."""

    @abstractmethod
    def select(self, study: optuna.Study, objective: Any, jobs: Jobs) -> Selection:
        """The teams to test, from the finished search and its own objective."""

    @abstractmethod
    def baselines(self, fold: Fold) -> dict[str, np.ndarray]:
        """What the simple rivals say of the test fold's held-out rows."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The data and settings that a resumed search must share with a stored one."""

    @abstractmethod
    def sample(self, member: Member) -> Examples:
        """One example as a network reads it, to try its shape on."""

    def check_network(self) -> None:
        """Build the network at the usual values, and at each end of the space."""
        usual = self.usual_member()
        ends = {name: extremes(each) for name, each in self.space.items()}
        lowest = {name: values[0] for name, values in ends.items()}
        highest = {name: values[-1] for name, values in ends.items()}
        for changes in ({}, lowest, highest):
            member = replace(usual, params=usual.params | changes)
            self.family.check(member.params, self.sample(member))

    def model_fingerprint(self) -> str:
        """Text that changes when the user's model does."""
        member = self.usual_member()
        sample = self.sample(member) if self.family.reads_windows else None
        return fingerprint(self.family, member.params, sample)

    def usual_member(self) -> Member:
        """The model that one would use without a search."""
        params = self.fixed | untuned(self.space, self.family.usual)
        return Member(self.family, params, self.search.seed)

    def objective(self) -> Trial:
        """The function for the search to minimise."""
        folds = self.validation_folds(quick=True)
        member = self.usual_member()
        examples = [fold.examples(member) for fold in folds]
        settled = self.family.prepare(examples, self.space, self.search.seed)
        return Objective(
            self.family,
            folds,
            self.measure,
            self.fixed | settled,
            self.search.seed,
            self.search.with_size,
        )
