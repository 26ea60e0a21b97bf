"""The baselines have a fit of their own, so that no contestant can change them.

Every fit scores them, but with its own window, scales and number of refits.
"""

from typing import Any, NamedTuple

import pandas as pd

from ssa_lib.experiments.entries import (
    MODEL_SETTINGS,
    SEARCH_SETTINGS,
    Entry,
    entry_of,
    require_one_test_part,
)
from ssa_lib.experiments.fingerprints import checksum
from ssa_lib.experiments.runs import Run, fit_once

_KEPT_IF_SHARED = ("inputs", "known", "holidays", "bounds")


class Baselines(NamedTuple):
    """An untuned linear model's fit, of which only the baselines' columns are used."""

    entry: Entry
    run: Run


def fit_baselines(entries: list[Entry], frame: pd.DataFrame) -> Baselines:
    """If the models differ in their inputs, the baselines read those of them all."""
    first = entries[0]
    settings = {
        key: value
        for key, value in first.settings.items()
        if key not in (*MODEL_SETTINGS, *SEARCH_SETTINGS)
        or (key in _KEPT_IF_SHARED and _is_shared(key, entries))
    }
    if "inputs" not in settings:
        settings["inputs"] = _all_inputs(entries)
    settings["regressor" if first.is_forecaster else "model"] = "linear"
    estimator = type(first.estimator)(**settings, n_trials=1)
    entry = entry_of("The baselines", estimator, frame)
    require_one_test_part([first, entry])
    return Baselines(entry, fit_once(entry.name, 0, entry.estimator, frame))


def _is_shared(key: str, entries: list[Entry]) -> bool:
    return len({checksum(entry.settings[key]) for entry in entries}) == 1


def _all_inputs(entries: list[Entry]) -> list[Any]:
    return sorted({name for entry in entries for name in entry.data.inputs}, key=str)
