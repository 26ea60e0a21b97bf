"""Inputs that give the target's future away. Only training rows are examined."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ssa_lib.forecasting.decomposition_leaks import (
    NEWS,
    ROWS_FOR_A_LAG,
    parts_of_a_decomposition,
    repeats,
    slopes,
    unexplained_variance,
)
from ssa_lib.forecasting.window_leaks import LONGEST_REACH, statistics_of_the_future

_LATEST_ROWS = 3000
_ROWS_FOR_A_FAR_LAG = 8  # a quarter of the rows, if gaps allow: for STL
# Shares of an input's variance that the target's past leaves unexplained:
_LEFT_BY_A_SMOOTHER = 0.05  # a real input, however smooth, keeps about a quarter
_LEFT_BY_A_COPY = 1e-4
_SPARE = 1.2  # times the rounding's variance, for the chance in measuring it
_MOST_CODES = 20
_LONGEST_LEAD = 48
_LEAK_RATIO = 3**2  # a third of the error is a ninth of the squared error
_LEFT_BY_A_CHAIN = 0.2  # with its worst rows; a trailing chain keeps twice this
# Rows on either side, in running statistics. A blend of two stands for those between.
_MEDIAN_REACHES = (1, 2, 3, 4, 6, 8, 12)
_DOUBLING_REACHES = (1, 2, 4, 8)  # for the less usual ones, to save time
_MEAN_REACH = 2  # of the means whose medians are taken
_CHAIN_ROWS = 1500  # the latest: a suspect needs several regressions of its own
_CHAIN_LAGS = 6  # of each statistic: so the next smoother may span 11 rows
# The lags of a chain's first and last middle row: an even window leans half a row back.
_MIDDLES = ((0, 0), (1, 0), (1, 1))
_ROWS_FOR_A_TERM = 3  # with fewer, a regression on the best rows fits anything
_USUAL_ROWS = 0.8  # the share that a robust regression keeps
_ROBUST_FITS = 4  # by then, the rows that are kept hardly change


def _rounding_variance(column: pd.Series) -> float:
    """What writing a value with so few decimals adds to it. A code is not rounded."""
    distinct = np.unique(column.dropna())
    if len(distinct) <= _MOST_CODES:
        return 0.0
    return np.diff(distinct).min() ** 2 / 12


def _made_from(
    inputs: np.ndarray, around: np.ndarray, rounding: np.ndarray, centre: int
) -> np.ndarray:
    """Which inputs the target's later values give away. `around` has both sides."""
    inputs = inputs - inputs.mean(axis=0)
    around = around - around.mean(axis=0)
    reach = around.shape[1] // 2
    past = around[:, : reach + 1]
    middle = reach - centre
    mirrored = around[:, middle::-1] + around[:, middle : 2 * middle + 1]
    after_past = unexplained_variance(inputs, past) - rounding
    after_both = unexplained_variance(inputs, around) - _SPARE * rounding
    after_mirrored = unexplained_variance(inputs, mirrored) - _SPARE * rounding

    is_news = after_past > np.maximum(NEWS * inputs.var(axis=0), 2 * rounding)
    is_copy = after_both < _LEFT_BY_A_COPY * after_past
    is_smoothed = after_mirrored < _LEFT_BY_A_SMOOTHER * after_past
    return is_news & (is_copy | is_smoothed)


def made_from_the_future(inputs: pd.DataFrame, target: pd.Series) -> list[Hashable]:
    """Inputs that were worked out from the target's later values.

    A real leading indicator has noise of its own. These have none: they are statistics
    of a window, smoothers, or parts of a decomposition of the whole series.
    """
    y = target.interpolate(limit_direction="both").to_numpy(float)
    is_a_line = np.allclose(np.diff(y), y[1] - y[0], atol=0)
    if is_a_line or repeats(y, NEWS):
        return []  # its past already gives its future
    found = statistics_of_the_future(inputs, target)
    inputs = inputs.iloc[-_LATEST_ROWS:]
    target = target.iloc[-_LATEST_ROWS:]
    inputs = inputs.loc[:, inputs.std() > 0].astype(float)
    if inputs.columns.size and target.std() > 0:
        found += _smoothers(inputs, target)
        found += parts_of_a_decomposition(inputs, target, found)
        found += _chains(inputs.drop(columns=found, errors="ignore"), target)
    return list(dict.fromkeys(found))


def _smoothers(inputs: pd.DataFrame, target: pd.Series) -> list[Hashable]:
    """Copies of later values, and weighted means that treat both sides alike."""
    rounding = np.array([_rounding_variance(column) for _, column in inputs.items()])
    # A smooth input draws on rows beyond our reach, but its second difference hardly
    # does. That is centred on the row before, and has 1 + 4 + 1 times the rounding.
    bends = inputs.diff().diff()
    shares = ROWS_FOR_A_LAG, _ROWS_FOR_A_FAR_LAG
    found = []
    for reach in sorted({min(LONGEST_REACH, len(target) // each) for each in shares}):
        found += _screen(inputs, target, rounding, reach, centre=0)
        found += _screen(bends, target, 6 * rounding, reach, centre=1)
    return found


def _with_the_same_gaps(values: np.ndarray) -> list[list[int]]:
    """The places of columns that can share one regression."""
    by_gaps: dict[bytes, list[int]] = {}
    for place, column in enumerate(values.T):
        by_gaps.setdefault(np.isfinite(column).tobytes(), []).append(place)
    return list(by_gaps.values())


def _screen(
    inputs: pd.DataFrame,
    target: pd.Series,
    rounding: np.ndarray,
    reach: int,
    centre: int,
) -> list[Hashable]:
    filled = target.interpolate(limit_direction="both").to_numpy()
    around = sliding_window_view(filled, 2 * reach + 1)
    values = inputs.to_numpy(float)[reach : len(inputs) - reach]
    found = []
    for places in _with_the_same_gaps(values):
        rows = np.isfinite(values[:, places[0]])
        if rows.sum() >= 2 * around.shape[1] and np.ptp(around[rows]):
            x = values[rows][:, places]
            leaks = _made_from(x, around[rows], rounding[places], centre)
            found += inputs.columns[places][leaks].tolist()
    return found


def _running_statistics(y: pd.Series) -> Iterator[tuple[pd.Series, int]]:
    """Each over a trailing window, with how many rows back that window's centre is."""
    yield y, 0
    for reach in _MEDIAN_REACHES:
        yield y.rolling(2 * reach + 1).median(), reach
    means = y.rolling(2 * _MEAN_REACH + 1).mean()
    for reach in _DOUBLING_REACHES:
        width = 2 * reach + 1
        yield y.rolling(width).max(), reach
        yield y.rolling(width).min(), reach
        yield means.rolling(width).median(), reach + _MEAN_REACH


def _chain_terms(target: pd.Series) -> tuple[np.ndarray, list[np.ndarray]]:
    """Running statistics as terms: of the past, and mirrored about each middle."""
    y = target.interpolate(limit_direction="both")
    statistics = list(_running_statistics((y - y.mean()) / y.std()))
    affordable = len(y) // (_ROWS_FOR_A_TERM * len(statistics))
    lags = range(np.clip(affordable - 1, 1, _CHAIN_LAGS))
    ones = np.ones(len(y))
    past = [trailing.shift(lag) for trailing, _ in statistics for lag in lags]
    centred = [trailing.shift(-centre) for trailing, centre in statistics]
    mirrors = []
    for first, last in _MIDDLES:
        pairs = [z.shift(first + k) + z.shift(last - k) for z in centred for k in lags]
        mirrors.append(np.column_stack([ones, *pairs]))
    return np.column_stack([ones, *past]), mirrors


def _usual_error(x: np.ndarray, terms: np.ndarray) -> float:
    """The squared error of a robust regression, which passes over its worst rows."""
    usual = np.ones(len(x), bool)
    for _ in range(_ROBUST_FITS):
        errors = (x - terms @ slopes(x[usual], terms[usual])) ** 2
        usual = errors <= np.quantile(errors, _USUAL_ROWS)
    return errors[usual].mean()


def _are_chains(
    inputs: np.ndarray, past: np.ndarray, mirrors: list[np.ndarray]
) -> np.ndarray:
    """Which inputs both sides explain far better than the past, even in usual rows.

    They also explain a true state that the target measures with spikes, since only
    later rows tell a spike from a step. But that gain is in the spikes' rows alone.
    """
    inputs = inputs - inputs.mean(axis=0)
    after_past = unexplained_variance(inputs, past)
    after_mirrors = np.array([unexplained_variance(inputs, each) for each in mirrors])
    is_news = after_past > NEWS * inputs.var(axis=0)
    is_chain = is_news & (after_mirrors.min(axis=0) < _LEFT_BY_A_CHAIN * after_past)
    for place in np.flatnonzero(is_chain):
        x = inputs[:, place]
        mirrored = mirrors[after_mirrors[:, place].argmin()]
        limit = _LEFT_BY_A_SMOOTHER * _usual_error(x, past)
        is_chain[place] = _usual_error(x, mirrored) < limit
    return is_chain


def _chains(inputs: pd.DataFrame, target: pd.Series) -> list[Hashable]:
    """Chains of centred smoothers, such as a mean of medians.

    No weighted mean of the target is near one, but a weighted mean of its running
    medians and extremes is.
    """
    values = inputs.to_numpy(float)[-_CHAIN_ROWS:]
    past, mirrors = _chain_terms(target.iloc[-_CHAIN_ROWS:])
    complete = np.isfinite(past + sum(mirrors)).all(axis=1)
    found = []
    for places in _with_the_same_gaps(values):
        rows = complete & np.isfinite(values[:, places[0]])
        if rows.sum() >= _ROWS_FOR_A_TERM * past.shape[1]:
            x = values[rows][:, places]
            leaks = _are_chains(x, past[rows], [each[rows] for each in mirrors])
            found += inputs.columns[places][leaks].tolist()
    return found


def early_copies(
    inputs: pd.DataFrame, target: pd.Series, first_lead: int, horizon: int
) -> dict[Hashable, int]:
    """Inputs that nearly equal the target some steps later, with that lead.

    "Nearly" is a straight-line fit with under a third of the error of repeating the
    last value.
    """
    inputs = inputs.iloc[-_LATEST_ROWS:]
    target = target.iloc[-_LATEST_ROWS:]
    inputs = inputs.loc[:, inputs.std() > 0]

    def line_error(lead: int) -> pd.Series:
        """The squared error of a line from each input to the target, `lead` later."""
        r = inputs.corrwith(target.shift(-lead))
        return (1 - r**2) * target.var()

    leads = range(first_lead, min(horizon, _LONGEST_LEAD) + 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = pd.DataFrame({lead: line_error(lead) for lead in leads})
    persistence_error = (target.diff() ** 2).mean()
    error_now = np.inf if first_lead == 0 else line_error(0)
    limit = np.minimum(persistence_error, error_now) / _LEAK_RATIO
    suspects = errors[errors.min(axis=1) < limit]
    return {name: int(row.idxmin()) for name, row in suspects.iterrows()}
