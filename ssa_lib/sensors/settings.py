"""The soft sensor's arguments."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pandas as pd

from ssa_lib.errors import InputError, require_choice, require_count, require_coverage
from ssa_lib.models.registry import ModelChoice
from ssa_lib.models.svr import SVRFamily

FEWEST_ROWS = 20  # to learn from


@dataclass(eq=False, repr=False)
class SensorSettings:
    """The arguments of `SoftSensor`, which documents them."""

    target: Any
    model: ModelChoice | None = None
    _: KW_ONLY
    group: Any = None
    inputs: Sequence[Any] | None = None
    lags: int | None = None
    shuffle: bool = False
    regimes: int | None = None
    blend: bool = True
    weights: Sequence[float] | None = None
    coverage: float = 0.9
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
    if settings.lags is not None:
        require_count("lags", settings.lags, least=0)
    require_count("search_rows", settings.search_rows, FEWEST_ROWS)
    require_count("epochs", settings.epochs)
    require_coverage(settings.coverage)
    has_svr = settings.model in (None, "svr")
    misplaced_regimes = settings.regimes is not None and not has_svr
    misplaced_start = settings.sparrow_start and settings.model != "bp"
    if misplaced_regimes or misplaced_start:
        raise InputError(
            f"model={settings.model!r} does not fit: "
            "regimes are for 'svr', and sparrow_start for 'bp'."
        )


def changes_of(settings: SensorSettings) -> Mapping[str, Any] | None:
    """What the user has changed in the search space."""
    if settings.regimes is None:
        return settings.space
    return {**(settings.space or {}), "regimes": settings.regimes}
