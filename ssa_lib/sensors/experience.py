"""The readings that a sensor has learnt from, and flags for rows unlike them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.sensors.history import Located
from ssa_lib.sensors.inputs import widths
from ssa_lib.sensors.region import Region
from ssa_lib.sensors.shutdowns import RESTING, most, near_zero
from ssa_lib.tables import Encoder
from ssa_lib.tables.sound import sound_stalls

NEW_COMBINATION = "a new combination of the inputs"
SHUTDOWN = "shutdown"
_NAMES_IN_A_FLAG = 3


@dataclass
class Experience:
    """The defaults are those of a sensor that was saved in format 1."""

    limits: np.ndarray  # each column's lowest and highest reading
    region: Region | None = None
    stalls: np.ndarray | None = None  # the most rows for which each may repeat itself
    when_off: np.ndarray | None = None  # the targets' `usual_values` in a shutdown

    @classmethod
    def fit(cls, readings: np.ndarray, filled: np.ndarray) -> Self:
        """From all `readings`, and those that were learnt from, with gaps filled."""
        limits = np.array([np.nanmin(readings, axis=0), np.nanmax(readings, axis=0)])
        stalls = sound_stalls(pd.DataFrame(readings))
        repeats = np.diff(readings, axis=0) == 0
        stalls[repeats.mean(axis=0) > RESTING] = np.inf
        return cls(limits, Region.fit(filled), stalls)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        region = plain.get("region") and Region(**plain["region"])
        return cls(plain["limits"], region, plain.get("stalls"), plain.get("when_off"))

    def frozen(self, located: Located, rows: np.ndarray) -> np.ndarray:
        """For some rows of a table, which readings have repeated for too long."""
        frozen = np.zeros((len(rows), self.limits.shape[1]), bool)
        if self.stalls is None:
            return frozen
        longest = int(self.stalls[np.isfinite(self.stalls)].max(initial=0))
        for own, run, positions, _ in located.pieces(rows, longest + 1):
            numbers = np.arange(len(run.readings))[:, None]
            moved = np.diff(run.readings, axis=0, prepend=np.nan) != 0
            last_move = np.maximum.accumulate(np.where(moved, numbers, 0))
            frozen[own] = (numbers - last_move)[positions] > self.stalls
        return frozen

    def switched_off(self, readings: np.ndarray) -> np.ndarray:
        """The rows in which most inputs are near zero, where they never were before."""
        low, high = self.limits
        outside = (readings < low) | (readings > high)
        at_zero = near_zero(readings, at_work=np.abs(self.limits).max(axis=0))
        have_a_say = np.isfinite(readings)
        if self.stalls is not None:
            have_a_say &= np.isfinite(self.stalls)
        return most(outside & at_zero, among=have_a_say)

    def flags(
        self, encoder: Encoder, readings: np.ndarray, frozen: np.ndarray
    ) -> np.ndarray:
        """For each row, what is wrong with its own readings, or ""."""
        low, high = self.limits
        starts = np.cumsum([0, *widths(encoder)[:-1]])

        def by_input(cells: np.ndarray) -> np.ndarray:
            return np.logical_or.reduceat(cells, starts, axis=1)

        is_category = np.array([each in encoder.categories for each in encoder.columns])
        missing = by_input(np.isnan(readings))
        new_category = is_category & ~by_input(readings == 1) & ~missing
        outside = by_input((readings < low) | (readings > high)) | new_category
        problems = {
            "missing": missing,
            "outside the training range": outside,
            "frozen": by_input(frozen) & ~is_category,
        }
        names = np.array([str(label) for label in encoder.columns])
        flags = np.full(len(readings), "", object)
        for problem, cells in problems.items():
            for row in np.flatnonzero(cells.any(axis=1)):
                flag = f"{problem}: {_shortened(names[cells[row]])}"
                flags[row] = joined(flags[row], flag)
        if self.region is not None:
            flags[(flags == "") & self.region.excludes(readings)] = NEW_COMBINATION
        return flags


def joined(*flags: str) -> str:
    return "; ".join(filter(None, flags))


def _shortened(names: np.ndarray) -> str:
    listed = ", ".join(names[:_NAMES_IN_A_FLAG])
    n_more = len(names) - _NAMES_IN_A_FLAG
    return f"{listed} and {n_more} more" if n_more > 0 else listed
