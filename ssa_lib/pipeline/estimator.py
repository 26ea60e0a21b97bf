"""What `Forecaster` and `SoftSensor` have in common as scikit-learn estimators."""

import os
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.base import BaseEstimator, clone

from ssa_lib.errors import InputError
from ssa_lib.models.registry import choice_of, family_for
from ssa_lib.pipeline.model_files import save_model
from ssa_lib.pipeline.steps import Result
from ssa_lib.pipeline.team import Member, Team


class Estimator(BaseEstimator, ABC):
    """`fit` copies the arguments to `settings_`, and only that copy is read later.

    So setting an argument changes the next fit, and never the model in hand.
    """

    _kind: ClassVar[str]  # the public class, even for a user's subclass of it
    _settings_class: ClassVar[type]
    settings_: Any

    @abstractmethod
    def _fitted_state(self) -> dict[str, Any]:
        """What `predict` needs, as plain values."""

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Take back what `_fitted_state` gave."""

    def _copy_settings(self) -> Any:
        arguments = clone(self.get_params(deep=False), safe=False)
        return self._settings_class(**arguments)

    def _keep_search(self, table: pd.DataFrame, settings: Any, result: Result) -> None:
        """Set the results that every estimator has."""
        self.settings_ = settings
        self.reading_ = deepcopy(table.attrs.get("reading", {}))
        self.study_ = result.study
        self.best_params_ = result.selection.best_params
        self.finalists_ = result.selection.finalists
        history = result.selection.history
        epochs = pd.RangeIndex(1, len(history) + 1, name="epoch")
        columns = ["learning_rate", "training", "validation"]
        self.history_ = pd.DataFrame(history, epochs, columns, dtype=float)

    def _require_fitted(self) -> None:
        if not hasattr(self, "settings_"):
            name = type(self).__name__
            raise InputError(f"This {name} is not fitted: call fit(table) first.")

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model, its scores and its search to a folder, for `ssa_lib.load`.

        If the save is cut short, the folder keeps the model that it had before.
        """
        self._require_fitted()
        results = {
            name: value
            for name, value in vars(self).items()
            if name.endswith("_") and name != "settings_"
        }
        state = {
            "settings": vars(replace(self.settings_, storage=None)),
            "results": results,
            "fitted": self._fitted_state(),
        }
        save_model(folder, self._kind, state)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild what `save` wrote."""
        estimator = cls(**state["settings"])
        estimator.settings_ = estimator._copy_settings()
        for name, value in state["results"].items():
            setattr(estimator, name, value)
        estimator._restore(state["fitted"])
        return estimator


def require_no_y(y: object) -> None:
    """scikit-learn's pipelines pass `y=None`. Anything else is a misunderstanding."""
    if y is not None:
        raise InputError(
            "fit takes one table, not X and y: put the target in it as a column."
        )


def team_as_plain(team: Team) -> list[dict[str, Any]]:
    """A team in a form that can be saved."""
    return [vars(each) | {"family": choice_of(each.family)} for each in team]


def team_from_plain(members: list[dict[str, Any]]) -> Team:
    """The reverse of `team_as_plain`."""
    team = [Member(**plain) for plain in members]
    return [replace(each, family=family_for(each.family)) for each in team]
