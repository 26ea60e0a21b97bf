"""Inputs that give the target's future away. Only training rows are examined."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

_LATEST_ROWS = 3000
_LONGEST_REACH = 180  # rows on either side: over half of a centred week of hours
_ROWS_FOR_A_LAG = 12  # so that both sides' terms are a sixth of the rows
_UNEXPLAINED = 0.02  # of what the past leaves, if the future explains "almost wholly"
_ROUNDING = 1e-10  # of an input's variance
_LONGEST_LEAD = 48
_LEAK_RATIO = 3**2  # a third of the error is a ninth of the squared error


def _unexplained_variance(inputs: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Of each input, after a regression on `terms`. Both are centred."""
    gram = terms.T @ terms
    gram += _ROUNDING * gram.diagonal().mean() * np.eye(len(gram))
    residuals = inputs - terms @ np.linalg.solve(gram, terms.T @ inputs)
    return (residuals**2).sum(axis=0) / (len(terms) - terms.shape[1])


def made_from_the_future(inputs: pd.DataFrame, target: pd.Series) -> list[Hashable]:
    """Inputs that the target's past and future explain, and its past alone does not.

    A centred mean is such an input, and so is each mode of a decomposition of the whole
    series. A real leading indicator has noise of its own, which no future explains.
    """
    inputs = inputs.iloc[-_LATEST_ROWS:]
    target = target.iloc[-_LATEST_ROWS:]
    # A smooth input draws on rows beyond our reach, but its curvature hardly does.
    inputs = pd.concat([inputs, inputs.diff().diff()], axis=1)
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
        if rows.sum() < 2 * around.shape[1] or not np.ptp(around[rows]):
            continue
        x = values[rows][:, places] - values[rows][:, places].mean(axis=0)
        terms = around[rows] - around[rows].mean(axis=0)
        after_past = _unexplained_variance(x, terms[:, : reach + 1])
        after_both = _unexplained_variance(x, terms)
        is_news = after_past > _ROUNDING**0.5 * x.var(axis=0)
        leaks = is_news & (after_both < _UNEXPLAINED * after_past)
        found += inputs.columns[places][leaks].tolist()
    return list(dict.fromkeys(found))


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
