"""The search arguments that both estimators take, and the search that they describe."""

import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import optuna

from ssa_lib.errors import InputError, require_count
from ssa_lib.models.family import Params, Space
from ssa_lib.pipeline.objective import Trial
from ssa_lib.pipeline.space import fixed_at
from ssa_lib.search.tuning import check_settings, tune


@dataclass
class Search:
    """`Forecaster` documents these."""

    n_trials: int
    seed: int
    optimizer: str
    options: Mapping[str, Any] | None
    timeout: float | None
    storage: str | os.PathLike[str] | None
    n_jobs: int | None
    progress: bool

    @classmethod
    def of(cls, settings: object) -> Self:
        """The search arguments among an estimator's, checked."""
        search = cls(
            **{each.name: getattr(settings, each.name) for each in fields(cls)}
        )
        search.check()
        return search

    @property
    def with_size(self) -> bool:
        """NSGA-II trades a model's error against its size."""
        return self.optimizer == "nsga2"

    def _arguments(self) -> dict[str, Any]:
        """For `tune`. The options may hold any of its arguments, not only a flock's."""
        own = {name: value for name, value in vars(self).items() if name != "options"}
        return own | {"n_objectives": 1 + self.with_size} | dict(self.options or {})

    def check(self) -> None:
        """Refuse whatever `tune` would, without running anything."""
        require_count("n_trials", self.n_trials)
        if not isinstance(self.options, Mapping | None):
            raise InputError(
                f"options={self.options!r} is not allowed: "
                "give a dict of the optimiser's options, such as {'n_birds': 20}."
            )
        arguments = self._arguments()
        of_tune = inspect.signature(tune).parameters
        checked = inspect.signature(check_settings).parameters
        check_settings(
            **{name: arguments[name] for name in arguments if name in checked},
            options={
                name: arguments[name] for name in arguments if name not in of_tune
            },
        )

    def run(
        self,
        objective: Trial,
        space: Space,
        first: Sequence[Params] = (),
        identity: Mapping[str, Any] | None = None,
    ) -> optuna.Study:
        """Search. If nothing in `space` can vary, one trial is enough."""
        arguments: dict[str, Any] = {"first": first, "data": identity}
        arguments |= {"keep_if_interrupted": False} | self._arguments()
        if all(distribution.single() for distribution in space.values()):
            arguments["n_trials"] = 1
        return tune(objective, space or _nothing_to_search(), **arguments)


def _nothing_to_search() -> Space:
    """`tune` wants at least one parameter."""
    return {"settings": fixed_at("as given")}
