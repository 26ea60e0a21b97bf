"""The forecaster's arguments, and the model and search space that they describe."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, time
from numbers import Real
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    IntDistribution,
)

from ssa_lib.errors import InputError, require_choice, require_count, require_coverage
from ssa_lib.forecasting.public_holidays import calendar_of
from ssa_lib.models.examples import LOSSES
from ssa_lib.models.family import Family
from ssa_lib.models.lstm import LSTMFamily
from ssa_lib.models.registry import ModelChoice, family_for
from ssa_lib.pipeline.space import fixed_at, with_changes
from ssa_lib.pipeline.splitting import SHARES

SHORTEST_WINDOW = 2
_ARGUMENT_CHOICES = {
    "layers": (1, 2),
    "recipe": ("corrected", "plain"),
    "loss": LOSSES,
    "scaling": (None, "zscore", "minmax"),
    "collinear": ("keep", "drop", "pca"),
}
PARAMETER_CHOICES = {
    "base": ("linear", "ridge", "persistence", "seasonal_naive", "mean", "none"),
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
    gap: int = 0
    issued_at: str | time | None = None
    test_from: str | date | int | None = None
    regressor: ModelChoice | None = None
    inputs: Sequence[Any] | None = None
    known: Sequence[Any] = ()
    split: Sequence[float] = SHARES
    holidays: str | None = None
    coverage: float = 0.9
    quantiles: Sequence[float] = ()
    bounds: Sequence[float | None] | None = None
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


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < 1


def check_arguments(settings: ForecastSettings) -> None:
    """Refuse arguments that no data could make right."""
    for name, choices in _ARGUMENT_CHOICES.items():
        require_choice(name, getattr(settings, name), choices)
    require_count("epochs", settings.epochs)
    require_coverage(settings.coverage)
    check_quantiles(settings.quantiles)
    bounds_of(settings)
    if settings.holidays is not None:
        calendar_of(settings.holidays)
    if settings.network is not None and settings.regressor is not None:
        raise InputError(
            "Both network and regressor are given, and a forecaster tunes one model: "
            "leave one of them out."
        )


def check_quantiles(quantiles: Any) -> None:
    """Refuse anything but a list of shares."""
    if np.ndim(quantiles) != 1 or not all(map(_is_share, quantiles)):
        raise InputError(
            f"quantiles={quantiles!r} is not allowed: "
            "give a list of shares between 0 and 1, such as [0.1, 0.9]."
        )


def bounds_of(settings: ForecastSettings) -> tuple[float, float]:
    """The lowest and the highest value that may be forecast."""
    bounds: Any = (None, None) if settings.bounds is None else settings.bounds
    if np.shape(bounds) == (2,) and all(isinstance(b, Real | None) for b in bounds):
        low, high = bounds
        low = -np.inf if low is None else float(low)
        high = np.inf if high is None else float(high)
        if low < high:
            return low, high
    raise InputError(
        f"bounds={bounds!r} is not allowed: give a lower and a higher number, such as "
        "(0, 2050), with None for a side that has no bound."
    )


def is_blend(settings: ForecastSettings) -> bool:
    """Whether the sparrows choose the models. The published recipe's is the LSTM."""
    named = settings.network is not None or settings.regressor is not None
    return not named and settings.recipe != "plain"


def family_of(settings: ForecastSettings) -> Family:
    """The family that the user has named, or else the LSTM."""
    if settings.regressor is not None:
        return family_for(settings.regressor, "regressor")
    network = "lstm" if settings.network is None else settings.network
    return family_for(network, "network")


def model_name(settings: ForecastSettings) -> str:
    """The searched model's row in the scores."""
    if is_blend(settings):
        return "blend"
    return "network" if settings.regressor is None else "regressor"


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

    return with_changes(defaults, settings.space, family.accepts, PARAMETER_CHOICES)
