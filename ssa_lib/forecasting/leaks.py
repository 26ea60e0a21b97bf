"""Inputs that give the target's future away. Only training rows are examined."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

_LATEST_ROWS = 3000
_LONGEST_REACH = 180  # rows on either side: over half of a centred week of hours
_ROWS_FOR_A_LAG = 12  # so that both sides' terms are a sixth of the rows
# Shares of an input's variance that the target's past leaves unexplained:
_LEFT_BY_A_SMOOTHER = 0.05  # a real input, however smooth, keeps about a quarter
_LEFT_BY_A_COPY = 1e-4
_NEWS = 1e-5  # of all its variance: if less is left, the past alone explains it
_SPARE = 1.2  # times the rounding's variance, for the chance in measuring it
_MOST_CODES = 20
_RIDGE = 1e-10
_LONGEST_LEAD = 48
_LEAK_RATIO = 3**2  # a third of the error is a ninth of the squared error


def _unexplained_variance(inputs: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Of each input, after a regression on `terms`. Both are centred."""
    gram = terms.T @ terms
    gram += _RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    residuals = inputs - terms @ np.linalg.solve(gram, terms.T @ inputs)
    return (residuals**2).sum(axis=0) / (len(terms) - terms.shape[1])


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
    after_past = _unexplained_variance(inputs, past) - rounding
    after_both = _unexplained_variance(inputs, around) - _SPARE * rounding
    after_mirrored = _unexplained_variance(inputs, mirrored) - _SPARE * rounding

    is_news = after_past > np.maximum(_NEWS * inputs.var(axis=0), 2 * rounding)
    is_copy = after_both < _LEFT_BY_A_COPY * after_past
    is_smoothed = after_mirrored < _LEFT_BY_A_SMOOTHER * after_past
    return is_news & (is_copy | is_smoothed)


def made_from_the_future(inputs: pd.DataFrame, target: pd.Series) -> list[Hashable]:
    """Inputs that the target's past and future explain, and its past alone does not.

    A centred mean is such an input, and so is each mode of a decomposition of the whole
    series. Those weigh the past and the future alike. A real leading indicator looks
    one way only, and has noise of its own.
    """
    inputs = inputs.iloc[-_LATEST_ROWS:]
    target = target.iloc[-_LATEST_ROWS:]
    rounding = np.array([_rounding_variance(column) for _, column in inputs.items()])
    found = _screen(inputs, target, rounding, centre=0)
    # A smooth input draws on rows beyond our reach, but its second difference hardly
    # does. That is centred on the row before, and has 1 + 4 + 1 times the rounding.
    found += _screen(inputs.diff().diff(), target, 6 * rounding, centre=1)
    return list(dict.fromkeys(found))


def _screen(
    inputs: pd.DataFrame, target: pd.Series, rounding: np.ndarray, centre: int
) -> list[Hashable]:
    reach = min(_LONGEST_REACH, len(target) // _ROWS_FOR_A_LAG)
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
