"""Exactly the same test values for every run.

After a gap in a series, a model with a long window must wait longer than one with a
short window before it can forecast. Only what every model has forecast is scored.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.experiments.runs import Run

_KEY = ["origin", "step"]


@dataclass
class Aligned:
    """`predicted` has an array (seed, test value) for each model and baseline."""

    test: pd.DataFrame  # origin, time, step and actual
    predicted: dict[str, np.ndarray]
    overlap: int
    n_left_out: int  # values that only some models have


def aligned(runs: dict[str, list[Run]], first: Run, baselines: list[str]) -> Aligned:
    """`first` is the run from which the `baselines` are taken."""
    shared = either = _keys(first)
    for own in runs.values():
        for run in own:
            keys = _keys(run)
            shared = shared[shared.isin(keys)]
            either = either.union(keys)
    if shared.empty:
        raise InputError(
            "The models have no test value in common: give them shorter windows."
        )

    test = first.test.iloc[_keys(first).get_indexer(shared)].reset_index(drop=True)
    predicted = {
        name: np.stack([_predicted(name, run, shared, test) for run in own])
        for name, own in runs.items()
    }
    n_seeds = max(map(len, runs.values()))
    for name in baselines:
        predicted[name] = np.broadcast_to(test[name], (n_seeds, len(test)))
    n_left_out = len(either) - len(shared)
    return Aligned(test.drop(columns=baselines), predicted, first.overlap, n_left_out)


def _keys(run: Run) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(run.test[_KEY])


def _predicted(
    name: str, run: Run, shared: pd.MultiIndex, test: pd.DataFrame
) -> np.ndarray:
    rows = _keys(run).get_indexer(shared)
    if not np.array_equal(run.test["actual"].iloc[rows], test["actual"]):
        raise InputError(
            f"{name} was tested on other values than the baselines were: "
            "give them the same inputs."
        )
    return run.predicted[rows]
