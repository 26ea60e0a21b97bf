"""Rows in which the plant stood still.

They are easy to estimate and say nothing of a running plant. Scored with the others,
they would give an R² near 1 to a sensor that knows only whether the plant is on.
"""

import numpy as np
import pandas as pd

from ssa_lib.tables.columns import split_numbers

RESTING = 0.8  # of its rows repeat the last, in a set point or a valve that is shut
_NEAR_ZERO = 0.02  # of a reading at work: a meter's zero is seldom exact
_AT_WORK = 0.9  # a quantile: above the shutdowns, and below any glitch
_SHORTEST = 6  # rows: fewer may be alike by chance
_CHANCE = 1e-3  # of so many repeats in a row, if each came alone
_LONGEST_PHASE = 0.5  # of a batch, whose recipe may have it wait or start from nothing


def near_zero(readings: np.ndarray, at_work: np.ndarray) -> np.ndarray:
    """Which readings are next to nothing, beside their column's size `at_work`."""
    return np.abs(readings) <= _NEAR_ZERO * at_work


def most(cells: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each row, whether over half of the cells that count are True."""
    return 2 * (cells & among).sum(axis=1) > among.sum(axis=1)


def _at_zero(columns: pd.DataFrame) -> np.ndarray:
    at_work = columns.abs().quantile(_AT_WORK).to_numpy()
    return near_zero(columns.to_numpy(), at_work)


def _repeated(columns: pd.DataFrame) -> np.ndarray:
    return columns.diff().to_numpy() == 0


def _run_lengths(marked: np.ndarray) -> np.ndarray:
    """For each marked row, how many in a row are marked. For the others, 0."""
    runs = np.cumsum(~marked)
    return marked * np.bincount(runs, weights=marked)[runs]


def _frozen(repeated: np.ndarray) -> np.ndarray:
    """Runs too long for chance. A coarse instrument often repeats itself."""
    frozen = np.zeros_like(repeated)
    for place, repeats in enumerate(repeated.T):
        frozen[:, place] = repeats.mean() ** _run_lengths(repeats) < _CHANCE
    return frozen


def shut_down(inputs: pd.DataFrame, y: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """Marks long stretches in which every target and most inputs are idle.

    An input that nearly always rests has no say, nor has a blank.
    """
    numbers = {label: split_numbers(column)[0] for label, column in inputs.items()}
    readings = pd.DataFrame(numbers, range(len(y)), dtype=float)
    at_zero = _at_zero(readings)
    repeated = _repeated(readings)
    present = readings.notna().to_numpy(bool)
    usually_moves = (at_zero | repeated).sum(axis=0) <= RESTING * present.sum(axis=0)
    inputs_idle = most(at_zero | _frozen(repeated), among=present & usually_moves)
    targets = pd.DataFrame(y).ffill()
    targets_idle = _at_zero(targets) | _repeated(targets) | np.isnan(y)
    still = inputs_idle & targets_idle.all(axis=1)

    shortest: float = _SHORTEST
    if batches.any():
        shortest = max(shortest, _LONGEST_PHASE * np.median(np.bincount(batches)))
    return _run_lengths(still) >= shortest


def usual_values(y: np.ndarray, coverage: float) -> np.ndarray | None:
    """For each target, its median and the ends of its interval; NaN if it is blank."""
    if np.isnan(y).all():
        return None
    shares = [1 / 2, (1 - coverage) / 2, (1 + coverage) / 2]
    return pd.DataFrame(y).quantile(shares).to_numpy()
