"""Prediction intervals from the errors that were already known when each forecast was made."""

import numpy as np
import pandas as pd


def half_widths(
    errors: np.ndarray, origins: np.ndarray, at: np.ndarray, coverage: float
) -> np.ndarray:
    """For forecasts issued at the rows `at`, each step's quantile of the latest absolute errors.

    `errors` is (origin, step ahead) and out of sample. An error h steps ahead is known h rows after its
    origin. Following the latest errors lets the width track the season. The quantile has the conformal
    correction for a small sample, counting overlapping forecasts as fewer than they are.
    """
    horizon = errors.shape[1]
    memory = max(300, 15 * horizon)
    widths = np.empty((len(at), horizon))
    for step, sizes in enumerate(np.abs(errors).T, 1):
        known = np.isfinite(sizes)
        level = min(1.0, coverage * (1 + np.sqrt(step) / min(memory, known.sum())))
        latest = (
            pd.Series(sizes[known])
            .rolling(memory, min_periods=1)
            .quantile(level, "higher")
            .to_numpy()
        )
        widths[:, step - 1] = latest[
            np.searchsorted(origins[known] + step, at, side="right") - 1
        ]
    return widths
