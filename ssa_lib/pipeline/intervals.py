"""Prediction intervals from the errors that were known when each forecast was made."""

import numpy as np
import pandas as pd

# Following the latest errors lets the width track the season.
_LEAST_MEMORY = 300  # errors
_HORIZONS_REMEMBERED = 15  # because overlapping forecasts make much the same error


def half_widths(
    errors: np.ndarray, origins: np.ndarray, at: np.ndarray, coverage: float
) -> np.ndarray:
    """For forecasts issued at the rows `at`, a quantile of each step's latest errors.

    `errors` is (origin, step ahead) and out of sample. An error h steps ahead is known
    h rows after its origin. The quantile has the conformal correction for a small
    sample, counting overlapping forecasts as fewer than they are.
    """
    horizon = errors.shape[1]
    memory = max(_LEAST_MEMORY, _HORIZONS_REMEMBERED * horizon)
    widths = np.empty((len(at), horizon))
    for step, sizes in enumerate(np.abs(errors).T, 1):
        measured = np.isfinite(sizes)
        n_errors = min(memory, measured.sum())
        level = min(1.0, coverage * (1 + np.sqrt(step) / n_errors))
        latest = pd.Series(sizes[measured]).rolling(memory, min_periods=1)
        quantiles = latest.quantile(level, "higher").to_numpy()
        known_at = origins[measured] + step
        newest_known = np.searchsorted(known_at, at, side="right") - 1
        widths[:, step - 1] = quantiles[newest_known]
    return widths
