"""Which rows train, validate and test. Rows are positions in the table, and a batch is never divided."""

import math

import numpy as np

from ssa_lib.errors import InputError

Split = tuple[np.ndarray, np.ndarray]
_TEST, _FOLDS = 0.15, 4


def hold_out(rows: np.ndarray, units: np.ndarray, share: float = _TEST) -> Split:
    """Divide `rows`, keeping back the last `share` of their units. A unit is a batch, or else a single row."""
    order = np.unique(units[rows])
    late = np.isin(units[rows], order[-math.ceil(share * len(order)) :])
    return rows[~late], rows[late]


def folds(
    rows: np.ndarray, units: np.ndarray, in_order: bool, several: bool
) -> list[Split]:
    """Training and validation rows. Rows `in_order` are only ever validated on what came after them."""
    if not several:
        return [hold_out(rows, units, _TEST / (1 - _TEST))]
    if in_order:
        fifths = np.array_split(rows, 5)
        return [(np.concatenate(fifths[:last]), fifths[last]) for last in (2, 3, 4)]
    fold = np.unique(units[rows], return_inverse=True)[1] % _FOLDS
    return [(rows[fold != number], rows[fold == number]) for number in np.unique(fold)]


def require_values(
    known: np.ndarray, names: list[object], least: int, part: str
) -> None:
    """Refuse a part of the data in which a target has fewer than `least` usable rows."""
    for name, count in zip(names, known.sum(axis=0), strict=True):
        if count < least:
            raise InputError(
                f"{part} has {count} row(s) usable for {name!r}, and needs {least}: "
                "add rows or batches, or leave out an input that has gaps."
            )


def spread(rows: np.ndarray) -> np.ndarray:
    """`rows` in golden-ratio order: any run of them covers the whole evenly, and locks on to no period."""
    return rows[np.argsort(np.arange(len(rows)) * 0.6180339887498949 % 1)]


def thin(y: np.ndarray, most: int) -> np.ndarray:
    """Rows that give each column of `y` up to `most` of its values, evenly spread."""
    return np.unique(
        np.concatenate(
            [spread(np.flatnonzero(known))[:most] for known in np.isfinite(y).T]
        )
    )
