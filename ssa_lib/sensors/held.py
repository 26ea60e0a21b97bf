"""A laboratory value counts once, though a logger repeats it or a file comes again."""

import zlib

import numpy as np
import pandas as pd

_MANY_ROWS = 3  # two equal values in a row may be chance, or rounding


def counted_once(values: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """Blanks in place of the repeats, if most values stay for many rows.

    A value that belongs to a whole batch is left: batches are counted, not their rows.
    """
    measured = pd.Series(values).dropna()
    by_batch = measured.groupby(batches[measured.index])
    is_new = by_batch.diff() != 0
    stays = is_new.groupby(batches[measured.index]).cumsum()
    lengths = stays.groupby([batches[measured.index], stays]).size()
    per_batch = lengths.groupby(level=0).size()
    if lengths.median() < _MANY_ROWS or per_batch.median() == 1:
        return values
    return measured[is_new].reindex(range(len(values))).to_numpy()


def checksums(readings: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A number for each value with its readings, by which it is known in any file."""
    rows = np.nan_to_num(np.column_stack([readings, values]))
    rounded = rows.astype("<f4")  # a spreadsheet may drop the last digits
    return np.array([zlib.crc32(row.tobytes()) for row in rounded], np.uint32)
