"""From readings and their history to the columns that a sensor's models read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.sensors.filling import Filler
from ssa_lib.sensors.history import Located, Piece
from ssa_lib.sensors.inputs import category_columns
from ssa_lib.sensors.memory import Memory, totals
from ssa_lib.tables import Encoder
from ssa_lib.tables.sound import TIMES_SEEN, sound_range

ABSENT = "earlier rows are absent or at another step"
UNPLACED = "its time or batch is missing, repeated or unclear"
UNKNOWN_START = "the first row given is taken for the batch's start"


@dataclass
class Recall:
    """A memory, the readings that it believes, and a way to fill its gaps."""

    memory: Memory
    believed: np.ndarray  # each input's lowest and highest reading that is not a fault
    categories: list[list[int]]  # for each input of labels, its one-hot columns
    filler: Filler | None = None  # a sensor that was saved in format 3 has none

    @classmethod
    def fit(
        cls, memory: Memory, encoder: Encoder, located: Located, rows: np.ndarray
    ) -> Self:
        """Learn from these rows of a table."""
        believed = sound_range(pd.DataFrame(located.readings[rows]), TIMES_SEEN)
        hardly_varies = believed[0] == believed[1]
        believed[:, hardly_varies] = [[-np.inf], [np.inf]]
        self = cls(memory, believed, category_columns(encoder))
        x, _ = self.read(located, Filler.sample(rows))
        self.filler = Filler.fit(x)
        return self

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        filler = plain["filler"] and Filler(**plain["filler"])
        return cls(
            Memory(**plain["memory"]), plain["believed"], plain["categories"], filler
        )

    def sound(self, readings: np.ndarray) -> np.ndarray:
        """Or one wild reading would spoil every row that remembers it."""
        low, high = self.believed
        believed = (low <= readings) & (readings <= high)
        for columns in self.categories:  # a label that was never seen has no 1
            believed[:, columns] = (readings[:, columns] == 1).any(
                axis=1, keepdims=True
            )
        return np.where(believed, readings, np.nan)

    def read(self, located: Located, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For some rows of a table: their blocks side by side, and what each lacks."""
        memory = self.memory
        readings = located.readings
        blocks = np.full((len(rows), memory.n_blocks, readings.shape[1]), np.nan)
        lacking = np.full(len(rows), "", object)
        if memory.n_blocks > 1:
            lacking[:] = UNPLACED
            for piece in located.pieces(rows, memory.reach):
                blocks[piece.rows], lacking[piece.rows] = self._of(
                    piece, located.grouped
                )
        blocks[:, 0] = self.sound(readings[rows])
        return blocks.reshape(len(rows), -1), lacking

    def _of(self, piece: Piece, grouped: bool) -> tuple[np.ndarray, np.ndarray]:
        """A column of ones goes along with the readings, and shows the absent rows."""
        memory = self.memory
        _, run, positions, steps = piece
        readings = np.column_stack([self.sound(run.readings), np.ones(len(steps))])
        if grouped and steps[0] == 0:  # before a batch starts, it is as it starts
            before = np.arange(-memory.reach, 0)
            padded = np.vstack([readings[np.zeros_like(before)], readings])
            later = positions + memory.reach
            blocks = memory.recall(np.append(before, steps), padded, later)
        else:
            blocks = memory.recall(steps, readings, positions)
        absent = np.isnan(blocks[:, :, -1]).any(axis=1)
        if memory.totals:
            blocks = np.hstack([blocks, totals(steps, readings)[positions, None]])
            absent |= steps[positions] > positions
        usual = UNKNOWN_START if grouped and np.isnan(run.late) else ""
        return blocks[:, :, :-1], np.where(absent, ABSENT, usual)

    def oddest(self, filled: np.ndarray) -> np.ndarray:
        """Marks in each row the reading that agrees least with all else."""
        n_readings = self.believed.shape[1]
        if not self.filler:
            return np.zeros((len(filled), n_readings), bool)
        surprises = self.filler.surprises(filled).reshape(len(filled), -1, n_readings)
        largest = surprises.max(axis=1)
        return largest == largest.max(axis=1, keepdims=True)

    def doubted(
        self, x: np.ndarray, lacking: np.ndarray, suspect: np.ndarray
    ) -> np.ndarray:
        """With gaps for what may be wrong: suspect inputs, and totals over a gap."""
        blocks = x.reshape(len(x), self.memory.n_blocks, -1)
        blocks = np.where(suspect[:, None], np.nan, blocks)
        if self.memory.totals:
            blocks[lacking != "", -1] = np.nan
        return blocks.reshape(x.shape)

    def as_read(self, x: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """As if each wild reading were true, and had been in the gaps before it."""
        blocks = x.reshape(len(x), self.memory.n_blocks, -1).copy()
        wild = np.where(np.isnan(blocks[:, 0]), readings, np.nan)[:, None]
        means = blocks[:, : len(self.memory.ends)]
        means[:] = np.where(np.isnan(means), wild, means)
        return blocks.reshape(x.shape)

    def fill(self, x: np.ndarray) -> np.ndarray:
        return self.filler.fill(x) if self.filler else x

    def filled(self, located: Located, rows: np.ndarray) -> np.ndarray:
        x, _ = self.read(located, rows)
        return self.fill(x)
