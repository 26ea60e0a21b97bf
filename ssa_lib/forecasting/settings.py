"""The forecaster's arguments, and the model and search space that they describe."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    IntDistribution,
)

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.models.examples import LOSSES
from ssa_lib.models.family import Family
from ssa_lib.models.lstm import LSTMFamily
from ssa_lib.models.registry import ModelChoice, family_for
from ssa_lib.pipeline.space import fixed_at, with_changes
from ssa_lib.pipeline.splitting import SHARES
from ssa_lib.search.space import extremes

SHORTEST_WINDOW = 2
_ARGUMENT_CHOICES = {
    "layers": (1, 2),
    "recipe": ("corrected", "plain"),
    "loss": LOSSES,
    "scaling": (None, "zscore", "minmax"),
    "collinear": ("keep", "drop", "pca"),
}
_PARAMETER_CHOICES = {
    "base": ("linear", "ridge", "persistence", "seasonal_naive", "none"),
    "inputs": ("both", "changes", "plain"),
}


@dataclass(eq=False, repr=False)
class ForecastSettings:
    """The arguments of `Forecaster`, which documents them."""

    target: Any
    horizon: int = 1
    network: ModelChoice | None = None
    n_trials: int = 40
    seed: int = 0
    _: KW_ONLY
    regressor: ModelChoice | None = None
    inputs: Sequence[Any] | None = None
    known: Sequence[Any] = ()
    split: Sequence[float] = SHARES
    coverage: float = 0.9
    recipe: str = "corrected"
    layers: int = 1
    loss: str = "mse"
    scaling: str | None = None
    collinear: str = "keep"
    repair_outliers: bool = False
    space: Mapping[str, Any] | None = None
    epochs: int = 30
    optimizer: str = "guided"
    options: Mapping[str, Any] | None = None
    timeout: float | None = None
    storage: str | os.PathLike[str] | None = None
    n_jobs: int | None = None
    progress: bool = True


def check_arguments(settings: ForecastSettings) -> None:
    """Refuse arguments that no data could make right."""
    for name, choices in _ARGUMENT_CHOICES.items():
        require_choice(name, getattr(settings, name), choices)
    require_count("horizon", settings.horizon)
    require_count("epochs", settings.epochs)
    coverage = settings.coverage
    if not isinstance(coverage, Real) or not 0 < coverage < 1:
        raise InputError(
            f"coverage={coverage!r} is not allowed: "
            "give one share between 0 and 1, such as 0.9."
        )
    if settings.network is not None and settings.regressor is not None:
        raise InputError(
            "Both network and regressor are given, and a forecaster tunes one model: "
            "leave one of them out."
        )


def family_of(settings: ForecastSettings) -> Family:
    """The family that the user has named, or else the LSTM."""
    if settings.regressor is not None:
        return family_for(settings.regressor, "regressor")
    network = "lstm" if settings.network is None else settings.network
    return family_for(network, "network")


def model_name(settings: ForecastSettings) -> str:
    """The searched model's row in the scores."""
    return "network" if settings.regressor is None else "regressor"


def may_hand_over(settings: ForecastSettings) -> bool:
    """Whether a simpler model may take the searched one's place. Not if it is named."""
    named = settings.network is not None or settings.regressor is not None
    return not named and settings.recipe != "plain"


def search_space(
    settings: ForecastSettings, family: Family, windows: tuple[int, int]
) -> dict[str, BaseDistribution]:
    """The family's space, the forecast's own parameters, and the user's changes."""
    bases = ["linear", "persistence", "seasonal_naive"]
    inputs = ["both", "changes"]
    if settings.recipe == "plain":
        bases = ["none"]
        inputs = ["plain"]

    defaults: dict[str, BaseDistribution] = {"base": CategoricalDistribution(bases)}
    if family.reads_windows:
        # This is the order of a bird's coordinates, on which a stored search relies.
        defaults = {
            "window": IntDistribution(*windows),
            **LSTMFamily.space,
            "base": CategoricalDistribution(bases),
            "inputs": CategoricalDistribution(inputs),
        }
    defaults |= family.space
    if family.reads_windows:
        defaults["layers"] = fixed_at(settings.layers)

    space = with_changes(defaults, settings.space, family.accepts, _PARAMETER_CHOICES)
    if family.reads_windows:
        require_count("window", min(extremes(space["window"])), SHORTEST_WINDOW)
    return space
