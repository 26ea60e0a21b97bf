"""From a user's table to the numbers that a model sees, in the same way for fitting and predicting."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables import Encoder, find_column

_COMPLETE = 0.7  # inputs that nobody named are dropped, gappiest first, until this share of rows has them all


def batches_of(table: pd.DataFrame, group: Any) -> np.ndarray:
    """Each row's batch, numbered in order of first appearance. Without `group`, all rows are batch 0."""
    if group is None:
        return np.zeros(len(table), int)
    codes, _ = pd.factorize(table[find_column(table, group)])
    if (codes < 0).any():
        raise InputError(
            f"Column {group!r} is empty at row {table.index[codes.argmin()]}: give every row its batch."
        )
    return codes


@dataclass
class Inputs:
    """The chosen columns, their history, and the range in which the model has seen them."""

    encoder: Encoder
    group: Any
    lags: int
    limits: np.ndarray | None = None

    @classmethod
    def choose(cls, rows: pd.DataFrame, named: bool, group: Any, lags: int) -> Self:
        """Choose among the columns of `rows`. If the user `named` them, none is dropped for its gaps."""
        encoder = Encoder.fit(rows)
        for label, reason in encoder.left_out.items():
            if named and reason not in ("constant", "row number"):
                raise InputError(
                    f"The input {label!r} is {reason}: correct it, or leave it out of the inputs."
                )
        gaps = rows[encoder.columns].isna()
        while not named and gaps.any(axis=1).mean() > 1 - _COMPLETE:
            worst = gaps.sum().idxmax()
            encoder.left_out[worst] = f"missing in {gaps.pop(worst).mean():.0%} of rows"
            encoder.columns.remove(worst)
        if not encoder.columns:
            raise InputError(
                f"No column can be an input (left out: {encoder.left_out}): add one that varies."
            )
        return cls(encoder, group, lags)

    def transform(self, table: pd.DataFrame) -> np.ndarray:
        """A row of floats for each row. History looks only backwards, and restarts with each batch."""
        now = self.encoder.transform(table).reset_index(drop=True)
        parts = [now]
        if self.lags:
            batches = batches_of(table, self.group)
            past = now.groupby(batches).ffill().groupby(batches)
            for lag in range(1, self.lags + 1):
                parts.append(past.shift(lag).fillna(parts[-1]))
            if self.group is not None:
                parts.append(past.cumsum())
        return np.hstack(parts)

    def flags(self, table: pd.DataFrame) -> list[str]:
        """For each row, the inputs that are missing, or else those outside the training range, or else ""."""
        now, (low, high) = (
            self.encoder.transform(table).to_numpy(),
            np.asarray(self.limits),
        )
        categories, labels = self.encoder.categories, self.encoder.columns
        starts = np.cumsum([0, *(len(categories.get(label, "1")) for label in labels)])[
            :-1
        ]
        missing, outside, seen = (
            np.logical_or.reduceat(cells, starts, axis=1)
            for cells in (np.isnan(now), (now < low) | (now > high), now == 1)
        )
        outside |= ~seen & [label in categories for label in labels]
        names, flags = np.array([str(label) for label in labels]), [""] * len(now)
        for problem, cells in (
            ("outside the training range", outside),
            ("missing", missing),
        ):
            for row in np.flatnonzero(cells.any(axis=1)):
                found = names[cells[row]]
                flags[row] = (
                    f"{problem}: {', '.join(found[:3])}"
                    + f" and {len(found) - 3} more" * (len(found) > 3)
                )
        return flags
