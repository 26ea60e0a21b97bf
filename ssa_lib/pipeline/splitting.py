"""Which rows train, validate and test. Rows are positions in the table.

A *unit* is what a split must not divide: a batch, or else a single row.
"""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit

from ssa_lib.errors import InputError

SHARES = (0.7, 0.15, 0.15)
Split = tuple[np.ndarray, np.ndarray]  # the rows to learn from, and the rows held out
_FOLDS = 4
_STRETCHES = 5
_FOLDS_IN_TIME = 3
_BLOCKS_IN_TIME = 5  # so the first fold has two fifths of the rows to learn from
_ROUNDING = 1e-6


def split_rows(n_rows: int, shares: Sequence[float]) -> dict[str, range]:
    """Consecutive rows for the training, validation and test parts."""
    three = np.shape(shares) == (3,) and all(isinstance(each, Real) for each in shares)
    if not (three and min(shares) > 0 and abs(sum(shares) - 1) <= _ROUNDING):
        raise InputError(
            f"split={shares!r} is not allowed: "
            f"give three shares that sum to 1, like {SHARES}."
        )
    validation_start = round(n_rows * shares[0])
    test_start = round(n_rows * (1 - shares[2]))
    return {
        "training": range(validation_start),
        "validation": range(validation_start, test_start),
        "test": range(test_start, n_rows),
    }


def hold_out(rows: np.ndarray, units: np.ndarray, share: float = SHARES[2]) -> Split:
    """Keep back the last `share` of the units of `rows`, and at least one."""
    order = np.unique(units[rows])
    n_held = math.ceil(share * len(order))
    late = np.isin(units[rows], order[-n_held:])
    return rows[~late], rows[late]


def one_fold(rows: np.ndarray, units: np.ndarray) -> list[Split]:
    """The validation part of the rows that come before the test."""
    return [hold_out(rows, units, SHARES[1] / (1 - SHARES[2]))]


def folds_in_time(rows: np.ndarray) -> list[Split]:
    """Folds that validate only on rows that come after those they learn from."""
    splitter = TimeSeriesSplit(_FOLDS_IN_TIME, test_size=len(rows) // _BLOCKS_IN_TIME)
    return [(rows[early], rows[late]) for early, late in splitter.split(rows)]


def folds_of_stretches(rows: np.ndarray) -> list[Split]:
    """Folds that each validate on a stretch of rows, and learn from those around it."""
    splitter = KFold(_STRETCHES)
    return [(rows[kept], rows[held]) for kept, held in splitter.split(rows)]


def folds_of_units(rows: np.ndarray, units: np.ndarray) -> list[Split]:
    """Folds to which whole units are dealt in turn."""
    _, places = np.unique(units[rows], return_inverse=True)
    splitter = PredefinedSplit(places % _FOLDS)
    return [(rows[kept], rows[held]) for kept, held in splitter.split()]
