"""Inputs that equal a statistic of the target over rows that are yet to come.

No regression finds a centred median or the day's maximum. So the usual statistics are
worked out, for windows and for calendar blocks, and compared with each input.
"""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

_SAMPLE = 100  # rows or blocks that are compared: equality needs few
LONGEST_REACH = 180  # rows on either side: over half of a centred week of hours
_MOST_MISSES = 0.2  # of those that the past has, since gaps spoil some windows
_FEWEST_VALUES = 4  # that only the future gives: fewer can agree by chance
_MOST_DECIMALS = 6
_SLACK = 0.75  # of the last decimal: the input is rounded, and perhaps the target
# Of a mean's standard error. A set point is near the target's mean, but not this near.
_WIDEST_TOLERANCE = 0.25
_BLOCK_ROWS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 24, 48, 96, 144, 168)
_CLOCK_BLOCKS = ("15min", "30min", "h", "2h", "3h", "4h", "6h", "8h", "12h", "D")
_CALENDAR_BLOCKS = ("W-SUN", "W-SAT", "M", "Q", "Y")


def statistics_of_the_future(inputs: pd.DataFrame, target: pd.Series) -> list[Hashable]:
    """Inputs that equal such a statistic, or the target's distance from it."""
    values = inputs.to_numpy(float)
    readings = target.to_numpy(float)
    slack = _SLACK * np.array([_last_decimal(column) for column in values.T])

    found = _in_windows(values, readings, slack)
    for starts in _usual_blocks(target.index):
        found |= _in_blocks(values, readings, slack, starts)
    # An input that is held for some rows shows its own blocks, whatever they are.
    for place, column in enumerate(values.T):
        starts = _changes(pd.Series(column).ffill().bfill().to_numpy())
        one = [place]
        found[one] |= _in_blocks(values[:, one], readings, slack[one], starts)
    return inputs.columns[found].tolist()


def _last_decimal(column: np.ndarray) -> float:
    """0.01 for values that are written with two decimals."""
    column = column[np.isfinite(column)]
    for decimals in range(_MOST_DECIMALS):
        if np.allclose(column, column.round(decimals), rtol=1e-12, atol=0):
            return 10.0**-decimals
    return 10.0**-_MOST_DECIMALS


def _tolerance(
    slack: np.ndarray, readings: np.ndarray, n_rows: float = 1
) -> np.ndarray:
    standard_error = pd.Series(readings).diff().std() / np.sqrt(n_rows)
    return np.minimum(slack, _WIDEST_TOLERANCE * standard_error)


def _only_the_future_gives(
    values: np.ndarray,
    readings: np.ndarray,
    tolerance: np.ndarray,
    future: np.ndarray,
    past: np.ndarray,
) -> np.ndarray:
    """Which inputs equal one of the statistics in `future`, and none in `past`.

    Each statistic is a row, with a value for each of the `readings`.
    """
    found = np.zeros(values.shape[1], bool)
    for place, column in enumerate(values.T):
        present = np.isfinite(column + readings)
        for form in column, readings - column:
            from_future = _best_match(form, future, tolerance[place])
            misses = (present & ~from_future).sum()
            if misses > _MOST_MISSES * present.sum():
                continue
            beyond_past = present & ~_best_match(form, past, tolerance[place])
            n_values = len(np.unique(form[from_future & beyond_past]))
            is_better = misses <= _MOST_MISSES * beyond_past.sum()
            found[place] |= is_better and n_values >= _FEWEST_VALUES
    return found


def _best_match(
    column: np.ndarray, statistics: np.ndarray, tolerance: float
) -> np.ndarray:
    """Where the column equals the statistic that it equals most often."""
    equal = np.abs(statistics - column) <= tolerance
    return equal[equal.sum(axis=1).argmax()]


def _in_windows(
    values: np.ndarray, readings: np.ndarray, slack: np.ndarray
) -> np.ndarray:
    """Centred and forward windows of every width, against trailing ones."""
    rows = np.random.default_rng(0).permutation(len(readings))[:_SAMPLE]
    padded = np.pad(readings, LONGEST_REACH, constant_values=np.nan)

    def growing(offsets: np.ndarray) -> np.ndarray:
        """The statistics of a window that takes in one offset after another."""
        windows = padded[LONGEST_REACH + rows + offsets[:, None]]
        expanding = pd.DataFrame(windows).expanding()
        highest = np.fmax.accumulate(windows)
        lowest = np.fmin.accumulate(windows)
        variance = expanding.var().to_numpy()
        totals = np.nancumsum(windows, axis=0)
        counts = np.isfinite(windows).cumsum(axis=0).clip(min=1)
        levels = [totals, totals / counts, expanding.median(), highest, lowest]
        return np.vstack([*levels, highest - lowest, variance, np.sqrt(variance)])

    ahead = np.arange(LONGEST_REACH + 1)
    centred = np.column_stack([-ahead, ahead]).ravel()[1:]  # 0, -1, 1, -2, 2, ...
    future = np.vstack([growing(centred), growing(ahead), growing(ahead[1:])])
    past = growing(-ahead)
    tolerance = _tolerance(slack, readings)
    return _only_the_future_gives(values[rows], readings[rows], tolerance, future, past)


def _changes(labels: np.ndarray) -> np.ndarray:
    """The first row of each run of equal labels."""
    return np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))


def _usual_blocks(index: pd.Index) -> Iterator[np.ndarray]:
    """The blocks' first rows, for each usual way to make a series coarser."""
    for n_rows in _BLOCK_ROWS:
        yield np.arange(0, len(index), n_rows)
    if isinstance(index, pd.DatetimeIndex):
        clock = index.tz_localize(None)
        for block in _CLOCK_BLOCKS:
            yield _changes(clock.floor(block).to_numpy())
        for block in _CALENDAR_BLOCKS:
            yield _changes(clock.to_period(block).asi8)


def _in_blocks(
    values: np.ndarray, readings: np.ndarray, slack: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """A block's statistic, given before the block ends: held, or interpolated."""
    found = np.zeros(values.shape[1], bool)
    edges = starts[-_SAMPLE:]
    sizes = np.diff(edges)
    if len(sizes) < _FEWEST_VALUES or np.median(sizes) == 1:
        return found
    first = edges[:-1]
    middle = first + sizes // 2
    labels = np.repeat(first, sizes)
    blocks = pd.Series(readings[edges[0] : edges[-1]]).groupby(labels)
    means = blocks.mean().to_numpy()
    highest = blocks.max().to_numpy()
    lowest = blocks.min().to_numpy()
    levels = [blocks.sum(), means, blocks.median(), highest, lowest]
    own = np.array([*levels, highest - lowest, blocks.std(), blocks.std(ddof=0)])
    previous = np.roll(own, 1, axis=1)
    following = np.roll(own, -1, axis=1)

    # Straight lines between means that are stamped at the start, centre or end.
    knots = [first, first + (sizes - 1) / 2, middle, edges[1:] - 1, edges[1:]]
    lines = [np.interp(middle, each, means) for each in knots]
    lines.append(np.interp(middle, edges, readings[edges]))

    # In a block of two the middle row is the last, and by then the block is past.
    halfway = np.where(sizes > 2, [means, *lines], np.nan)

    # A curve, too, passes through the statistic at the row where that is stamped.
    tolerance = _tolerance(slack, readings, sizes.mean())
    for rows, future in (first, np.vstack([own, following])), (middle, halfway):
        past = np.vstack([previous, readings[rows]])
        found |= _only_the_future_gives(
            values[rows], readings[rows], tolerance, future, past
        )
    return found
