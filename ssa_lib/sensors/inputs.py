"""From a user's table to its readings, alike for fitting and predicting."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.sensors.clock import seconds, times_of
from ssa_lib.tables import REPORTED, Encoder, find_column
from ssa_lib.tables.columns import bare_name, split_numbers
from ssa_lib.tables.counters import falling_counter
from ssa_lib.tables.labels import are_labels
from ssa_lib.tables.laboratory import as_times

_MOST_MISSING = 0.5  # of the rows since an input began, unless it was named


def require_table(table: object, name: str, example: str) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"{name} is a {type(table).__name__}: give a DataFrame, such as {example}."
        )


def time_order(table: pd.DataFrame) -> np.ndarray:
    """The rows' positions, oldest first: by their times, or else by any counter."""
    positions = np.arange(len(table))
    if len(table) == 1:
        return positions
    times = times_of(table)
    if times is not None:
        return times.argsort(kind="stable")
    return positions[::-1] if falling_counter(table) else positions


def without_stray_text(table: pd.DataFrame, labels: Iterable[Any]) -> pd.DataFrame:
    """Where one of these columns holds numbers, a few words become blanks."""
    table = table.copy(deep=False)
    for label in labels:
        column = table[find_column(table, label)]
        values, text = split_numbers(column)
        n_numbers = pd.Series(values).nunique()
        are_few = len(text) < np.isfinite(values).sum() or text.nunique() < n_numbers
        if len(text) and are_few and not are_labels(column):
            table[column.name] = values
    return table


def reported_column(table: pd.DataFrame) -> Any:
    """The label of the times at which laboratory values became known, or None."""
    if not isinstance(times_of(table), pd.DatetimeIndex):
        return None
    for label in table.columns:
        if bare_name(label) == REPORTED and _cells_with_times(table[label]).any():
            return label
    return None


def _cells_with_times(column: pd.Series) -> np.ndarray:
    """A CSV keeps them as text. A word such as "pending" is no time."""
    if column.dtype.kind == "O":
        return column.astype(str).str.contains(r"\d", na=False).to_numpy()
    return column.notna().to_numpy() & (column.dtype.kind == "M")


def reported_at(table: pd.DataFrame) -> np.ndarray:
    """When each row's laboratory values became known, in seconds. NaN if not said."""
    moments = np.full(len(table), np.nan)
    label = reported_column(table)
    if label is not None:
        given = _cells_with_times(table[label])
        reading = dict(table.attrs.get("reading", {}))
        zone = getattr(times_of(table), "tz", None)
        times = as_times(table[label][given], reading, zone, earliest=False)
        moments[given] = seconds(pd.DatetimeIndex(times))
    return moments


def choose_inputs(rows: pd.DataFrame, named: bool) -> Encoder:
    """Choose among columns. If the user `named` them, each is used or refused."""
    rows = without_stray_text(rows, rows.columns)
    encoder = Encoder.fit(rows, rows.columns if named else ())
    missing = rows[encoder.columns].isna()
    has_begun = (~missing).cummax()
    for label, share in ((missing & has_begun).sum() / has_begun.sum()).items():
        if share > _MOST_MISSING and not named:
            encoder.left_out[label] = f"missing in {share:.0%} of rows"
            encoder.columns.remove(label)
    if not encoder.columns:
        raise InputError(
            f"No column can be an input (left out: {encoder.left_out}): "
            "add one that varies."
        )
    return encoder


def widths(encoder: Encoder) -> list[int]:
    """How many numbers each input becomes."""
    categories = encoder.categories
    return [len(categories.get(label, [label])) for label in encoder.columns]


def category_columns(encoder: Encoder) -> list[list[int]]:
    """For each input of labels, the places of its numbers among all."""
    owners = np.repeat(np.arange(len(encoder.columns)), widths(encoder))
    return [
        np.flatnonzero(owners == number).tolist()
        for number, label in enumerate(encoder.columns)
        if label in encoder.categories
    ]
