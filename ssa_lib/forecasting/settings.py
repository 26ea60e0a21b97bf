"""The forecaster's arguments, and the search space that they describe."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.forecasting.network import USUAL
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.search.space import extremes

_CHOICES = {
    "network": ("lstm", "cnn-lstm"),
    "layers": (1, 2),
    "recipe": ("corrected", "plain"),
    "loss": ("mse", "mae"),
    "scaling": (None, "zscore", "minmax"),
    "collinear": ("keep", "drop", "pca"),
    "optimizer": (*OPTIMIZERS, "nsga2"),
}
_UNTUNED: dict[str, Any] = USUAL | {"window": 24, "filters": 32, "inputs": "both"}


@dataclass(eq=False)
class Settings:
    """The arguments of `Forecaster`, which documents them."""

    target: Any
    horizon: int = 1
    network: str = "lstm"
    n_trials: int = 40
    seed: int = 0
    _: KW_ONLY
    inputs: Sequence[Any] | None = None
    known: Sequence[Any] = ()
    split: Sequence[float] = (0.7, 0.15, 0.15)
    coverage: float = 0.9
    recipe: str = "corrected"
    layers: int = 1
    loss: str = "mse"
    scaling: str | None = None
    collinear: str = "keep"
    repair_outliers: bool = False
    optimizer: str = "guided"
    space: Mapping[str, Any] | None = None
    epochs: int = 30
    timeout: float | None = None
    storage: str | os.PathLike[str] | None = None
    n_jobs: int | None = None
    progress: bool = True

    def validate(self) -> None:
        """Refuse arguments that no data could make right."""
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), choices)
        for name, least in {
            "horizon": 1,
            "n_trials": 1,
            "epochs": 1,
            "seed": 0,
        }.items():
            require_count(name, getattr(self, name), least)
        if not 0 < self.coverage < 1:
            raise InputError(
                f"coverage={self.coverage!r} is not allowed: give a share between 0 and 1, such as 0.9."
            )

    def search_space(self, windows: tuple[int, int]) -> dict[str, BaseDistribution]:
        """The default space, with the user's distributions or fixed values in place of its own."""
        plain = self.recipe == "plain"
        space: dict[str, Any] = {
            "window": IntDistribution(*windows),
            "units": IntDistribution(16, 128, log=True),
            "learning_rate": FloatDistribution(1e-4, 1e-2, log=True),
            "batch_size": IntDistribution(16, 128, log=True),
            "dropout": FloatDistribution(0.1, 0.5),
            "layers": self.layers,
            "base": "none"
            if plain
            else CategoricalDistribution(["linear", "persistence", "seasonal_naive"]),
            "inputs": "plain"
            if plain
            else CategoricalDistribution(["both", "changes"]),
        }
        if self.network == "cnn-lstm":
            space |= {
                "filters": IntDistribution(8, 64, log=True),
                "kernel": IntDistribution(2, 7),
            }
        for name, value in (self.space or {}).items():
            require_choice("a parameter of space", name, space)
            space[name] = value
        for name, value in space.items():
            if isinstance(value, list | tuple):
                raise InputError(
                    f"space[{name!r}]={value!r} is not allowed: give one value or an Optuna distribution."
                )
            space[name] = (
                value
                if isinstance(value, BaseDistribution)
                else CategoricalDistribution([value])
            )
            for end in extremes(space[name]):
                _check_parameter(name, end)
        return space


def _check_parameter(name: str, value: Any) -> None:
    if name == "base":
        require_choice(
            name, value, ("linear", "ridge", "persistence", "seasonal_naive", "none")
        )
    elif name == "inputs":
        require_choice(name, value, ("both", "changes", "plain"))
    elif name not in ("dropout", "learning_rate"):
        require_count(name, value, 2 if name == "window" else 1)
    elif not 0 <= value < 1 or (name == "learning_rate" and value == 0):
        raise InputError(
            f"{name}={value!r} is not allowed: give a number between 0 and 1."
        )


def untuned(space: Mapping[str, Any], base: str) -> dict[str, Any]:
    """The settings that people use without a search, moved into `space` where they lie outside it."""
    params = {}
    for name, distribution in space.items():
        usual, ends = (_UNTUNED | {"base": base}).get(name), extremes(distribution)
        if isinstance(distribution, CategoricalDistribution):
            params[name] = usual if usual in ends else ends[0]
        else:
            params[name] = min(max(usual or ends[0], ends[0]), ends[1])
    return params
