"""Inputs that give the target's future away. Only training rows are examined."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ssa_lib.forecasting.decomposition_leaks import (
    NEWS,
    ROWS_FOR_A_LAG,
    parts_of_a_decomposition,
    repeats,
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

    # Inputs that have the same gaps share one regression.
    by_gaps: dict[bytes, list[int]] = {}
    for place, column in enumerate(values.T):
        by_gaps.setdefault(np.isfinite(column).tobytes(), []).append(place)
    found = []
    for places in by_gaps.values():
        rows = np.isfinite(values[:, places[0]])
        if rows.sum() >= 2 * around.shape[1] and np.ptp(around[rows]):
            x = values[rows][:, places]
            leaks = _made_from(x, around[rows], rounding[places], centre)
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
