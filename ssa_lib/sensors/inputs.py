"""From a user's table to its readings, alike for fitting and predicting."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.sensors.clock import seconds, times_of
from ssa_lib.tables import REPORTED, Encoder, find_column
from ssa_lib.tables.columns import split_numbers
from ssa_lib.tables.counters import falling_counter
from ssa_lib.tables.labels import are_labels

_MOST_MISSING = 0.5  # of the rows, in an input that nobody named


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
    """In those of these columns that hold mostly numbers, any text becomes a blank."""
    table = table.copy(deep=False)
    for label in labels:
        column = table[find_column(table, label)]
        values, text = split_numbers(column)
        if 0 < len(text) < np.isfinite(values).sum() and not are_labels(column):
            table[column.name] = values
    return table


def reported_at(table: pd.DataFrame) -> np.ndarray:
    """When each row's laboratory values became known, in seconds. NaN if not said."""
    times = times_of(table)
    has_dates = isinstance(times, pd.DatetimeIndex)
    if not has_dates or REPORTED not in table or table[REPORTED].dtype.kind not in "MO":
        return np.full(len(table), np.nan)
    zone = getattr(times, "tz", None)
    if table[REPORTED].dtype.kind == "M":
        reported = pd.DatetimeIndex(table[REPORTED])
    else:  # as a CSV keeps them
        text = table[REPORTED].to_numpy()
        reported = pd.to_datetime(text, "coerce", utc=bool(zone), format="ISO8601")
    if (reported.tz is None) != (zone is None):
        raise InputError(
            f"The zone of the rows is {zone} and that of {REPORTED!r} is "
            f"{reported.tz}: give both a zone, or neither."
        )
    return seconds(reported)


def choose_inputs(rows: pd.DataFrame, named: bool) -> Encoder:
    """Choose among columns. If the user `named` them, each is used or refused."""
    rows = without_stray_text(rows, rows.columns)
    encoder = Encoder.fit(rows, rows.columns if named else ())
    for label, share in rows[encoder.columns].isna().mean().items():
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
