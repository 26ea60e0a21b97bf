"""The soft sensor's arguments, and the search space that they describe."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pandas as pd
from optuna.distributions import BaseDistribution

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.models.family import Family
from ssa_lib.models.registry import ModelChoice
from ssa_lib.models.svr import SVRFamily
from ssa_lib.pipeline.space import with_changes

FEWEST_ROWS = 20  # to learn from


@dataclass(eq=False, repr=False)
class SensorSettings:
    """The arguments of `SoftSensor`, which documents them."""

    target: Any
    model: ModelChoice = "svr"
    _: KW_ONLY
    group: Any = None
    inputs: Sequence[Any] | None = None
    lags: int = 0
    shuffle: bool = False
    regimes: int | None = None
    blend: bool = True
    weights: Sequence[float] | None = None
    sparrow_start: bool = False
    space: Mapping[str, Any] | None = None
    search_rows: int = SVRFamily.trial_rows
    epochs: int = 100
    n_trials: int = 60
    seed: int = 0
    optimizer: str = "guided"
    options: Mapping[str, Any] | None = None
    timeout: float | None = None
    storage: str | os.PathLike[str] | None = None
    n_jobs: int | None = None
    progress: bool = True


def as_list(names: Any) -> list[Any]:
    """One name, or several."""
    return list(names) if pd.api.types.is_list_like(names) else [names]


def check_arguments(settings: SensorSettings) -> None:
    """Refuse arguments that no data could make right."""
    require_choice("shuffle", settings.shuffle, [False, True])
    require_count("lags", settings.lags, least=0)
    require_count("search_rows", settings.search_rows, FEWEST_ROWS)
    require_count("epochs", settings.epochs)
    misplaced_regimes = settings.regimes is not None and settings.model != "svr"
    misplaced_start = settings.sparrow_start and settings.model != "bp"
    if misplaced_regimes or misplaced_start:
        raise InputError(
            f"model={settings.model!r} does not fit: "
            "regimes are for 'svr', and sparrow_start for 'bp'."
        )


def search_space(
    settings: SensorSettings, family: Family
) -> dict[str, BaseDistribution]:
    """The family's space, with the user's changes."""
    changes = settings.space
    if settings.regimes is not None:
        changes = {**(changes or {}), "regimes": settings.regimes}
    return with_changes(family.space, changes, family.accepts)
