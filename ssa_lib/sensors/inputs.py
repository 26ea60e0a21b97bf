"""From a user's table to a model's numbers, alike for fitting and predicting."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.sensors.clock import times_of
from ssa_lib.sensors.region import Region
from ssa_lib.tables import Encoder, find_column
from ssa_lib.tables.counters import falling_counter

# Inputs that nobody named are dropped, gappiest first, until so many rows have all.
_COMPLETE_SHARE = 0.7
_NAMES_IN_A_FLAG = 3


def time_order(table: pd.DataFrame) -> np.ndarray:
    """The rows' positions, oldest first: by their times, or else by any counter."""
    times = times_of(table)
    if times is not None:
        return times.argsort(kind="stable")
    positions = np.arange(len(table))
    return positions[::-1] if falling_counter(table) else positions


def batches_of(table: pd.DataFrame, group: Any) -> np.ndarray:
    """Each row's batch, numbered in order of appearance. Without `group`, all are 0."""
    if group is None:
        return np.zeros(len(table), int)
    codes, _ = pd.factorize(table[find_column(table, group)])
    if (codes < 0).any():
        raise InputError(
            f"Column {group!r} is empty at row {table.index[codes.argmin()]}: "
            "give every row its batch."
        )
    return codes


@dataclass
class Inputs:
    """The chosen columns, their history, and the values in which they were seen."""

    encoder: Encoder
    group: Any
    lags: int
    limits: np.ndarray | None = None
    region: Region | None = None

    @classmethod
    def choose(cls, rows: pd.DataFrame, named: bool, group: Any, lags: int) -> Self:
        """Choose among columns. If the user `named` them, each is used or refused."""
        encoder = Encoder.fit(rows, rows.columns if named else ())
        if not named:
            _drop_gappy(encoder, rows)
        if not encoder.columns:
            raise InputError(
                f"No column can be an input (left out: {encoder.left_out}): "
                "add one that varies."
            )
        return cls(encoder, group, lags)

    @property
    def _widths(self) -> list[int]:
        """How many numbers each column becomes."""
        categories = self.encoder.categories
        columns = self.encoder.columns
        return [len(categories[each]) if each in categories else 1 for each in columns]

    @property
    def n_numbers(self) -> int:
        """How many numbers a row becomes, with its lags and totals."""
        has_totals = self.lags > 0 and self.group is not None
        return sum(self._widths) * (1 + self.lags + has_totals)

    def with_history(self, readings: np.ndarray) -> np.ndarray:
        """For each row of one run: the readings now, each lag, and any totals.

        History looks only backwards, and before the first row it repeats that row.
        """
        past = pd.DataFrame(readings).ffill().to_numpy()
        blocks = [readings]
        for lag in range(1, self.lags + 1):
            earlier = np.full_like(past, np.nan)
            earlier[lag:] = past[:-lag]
            blocks.append(np.where(np.isnan(earlier), blocks[-1], earlier))
        if self.group is not None:
            blocks.append(np.nancumsum(past, axis=0))
        return np.hstack(blocks)

    def as_windows(self, x: np.ndarray) -> np.ndarray:
        """Rows of `with_history` as (row, step, column), oldest first."""
        steps = self.lags + 1
        blocks = x.reshape(len(x), -1, sum(self._widths))
        history = blocks[:, :steps][:, ::-1]
        totals = blocks[:, steps:].reshape(len(x), 1, -1)
        return np.concatenate([history, totals.repeat(steps, axis=1)], axis=2)

    def flags(self, table: pd.DataFrame) -> list[str]:
        """For each row: inputs missing, out of range or newly combined; or ""."""
        now = self.encoder.transform(table).to_numpy()
        low, high = np.asarray(self.limits)
        starts = np.cumsum([0, *self._widths[:-1]])

        def by_column(cells: np.ndarray) -> np.ndarray:
            return np.logical_or.reduceat(cells, starts, axis=1)

        labels = self.encoder.columns
        is_category = np.array([label in self.encoder.categories for label in labels])
        new_category = is_category & ~by_column(now == 1)
        problems = {
            "outside the training range": by_column((now < low) | (now > high))
            | new_category,
            "missing": by_column(np.isnan(now)),
        }
        names = np.array([str(label) for label in labels])
        flags = [""] * len(now)
        if self.region is not None:
            for row in np.flatnonzero(self.region.excludes(now)):
                flags[row] = "a new combination of the inputs"
        for problem, cells in problems.items():
            for row in np.flatnonzero(cells.any(axis=1)):
                flags[row] = f"{problem}: {_shortened(names[cells[row]])}"
        return flags


def _drop_gappy(encoder: Encoder, rows: pd.DataFrame) -> None:
    gaps = rows[encoder.columns].isna()
    while gaps.any(axis=1).mean() > 1 - _COMPLETE_SHARE:
        gappiest = gaps.sum().idxmax()
        share = gaps.pop(gappiest).mean()
        encoder.left_out[gappiest] = f"missing in {share:.0%} of rows"
        encoder.columns.remove(gappiest)


def _shortened(names: np.ndarray) -> str:
    listed = ", ".join(names[:_NAMES_IN_A_FLAG])
    n_more = len(names) - _NAMES_IN_A_FLAG
    return f"{listed} and {n_more} more" if n_more > 0 else listed
