"""Teams: the models whose estimates are added up, each in its share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Params, State
from ssa_lib.threads import one_thread


@dataclass
class Member:
    """One model of a team: how to fit it and, once that is done, its state."""

    family: Family
    params: Params
    seed: int
    share: float | np.ndarray = 1.0  # or one for each output
    output: int | None = None  # the only output that it estimates, or None for all
    state: State = field(default_factory=dict)

    @property
    def columns(self) -> slice:
        """Its outputs, among all."""
        if self.output is None:
            return slice(None)
        return slice(self.output, self.output + 1)

    def with_state(self, state: State) -> "Member":
        """The fitted member, in a form that can be saved."""
        return replace(self, state=self.family.portable(state))


Team = list[Member]


class Part(ABC):
    """Some rows of a table, scaled by what was learnt from training rows alone."""

    shape: tuple[int, int]  # of the estimates: (row, output)
    floor: float | np.ndarray = -np.inf  # no estimate is lower

    @abstractmethod
    def examples(self, member: Member) -> Examples:
        """These rows, in the form in which `member` learns from them."""

    @abstractmethod
    def estimates(self, member: Member, state: State) -> np.ndarray:
        """What `member` says of each row, in the target's own units."""


class Fold(NamedTuple):
    """Rows to learn from, and other rows on which to judge what was learnt."""

    training: Part
    held_out: Part

    def examples(self, member: Member) -> tuple[Examples, Examples]:
        return self.training.examples(member), self.held_out.examples(member)


def fit_member(member: Member, training: Part) -> State:
    """What a member learns from some rows."""
    with one_thread():
        examples = training.examples(member)
        return member.family.fit(member.params, examples, member.seed)


def try_member(member: Member, fold: Fold) -> np.ndarray:
    """A member's estimates for the held-out rows, after learning from the others."""
    state = fit_member(member, fold.training)
    with one_thread():
        return fold.held_out.estimates(member, state)


def combine(team: Team, estimates: Sequence[np.ndarray], part: Part) -> np.ndarray:
    """The team's estimates, from those of its members."""
    total = np.zeros(part.shape)
    for member, estimate in zip(team, estimates, strict=True):
        total[:, member.columns] += member.share * estimate
    return np.maximum(total, part.floor)


def family_shares(team: Team) -> pd.Series:
    """Each family's share of the team's estimate, largest first."""
    labels = pd.Index([member.family.label for member in team], name="family")
    shares = pd.Series([np.mean(member.share) for member in team], labels, name="share")
    return shares.groupby("family").sum().sort_values(ascending=False)


def stacked(by_fold: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Each model's estimates for several folds, one below the other."""
    return {name: np.vstack([each[name] for each in by_fold]) for name in by_fold[0]}


def predict(team: Team, part: Part) -> np.ndarray:
    """A fitted team's estimates."""
    estimates = [part.estimates(member, member.state) for member in team]
    return combine(team, estimates, part)
