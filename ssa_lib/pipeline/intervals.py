"""Prediction intervals from the errors that were known when each forecast was made.

`errors` is always out of sample, and shaped (origin, step ahead).
"""

import numpy as np
import pandas as pd

HOURS = 24
# Following the latest errors lets the width track the season.
_LEAST_MEMORY = 300  # errors
_HORIZONS_REMEMBERED = 15  # because overlapping forecasts make much the same error
_DAYS_REMEMBERED = 28
_FEW_ERRORS = 10  # fewer say little, so the step before must speak for them
_QUIET = 0.3  # an hour with a smaller factor has errors of another kind: a solar night
_NOISE_OF_A_MEDIAN = 1.36  # of n normal |errors|: n × its variance, over its square


def hourly_factors(
    errors: np.ndarray, target_hours: np.ndarray, now: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How much larger than usual an error is at each target's hour of the day.

    Hours are counted from the start, and `now` is each origin's. A factor comes from
    the days before the origin. The second result is each hour's factor at the end.
    """
    measured = np.isfinite(errors)
    sizes = np.abs(errors)
    n_days = target_hours.max() // HOURS + 2
    totals = np.bincount(target_hours[measured], sizes[measured], n_days * HOURS)
    counts = np.bincount(target_hours[measured], minlength=n_days * HOURS)
    by_day = (pd.Series(totals) / counts).to_numpy().reshape(n_days, HOURS)

    earlier = pd.DataFrame(by_day).shift().rolling(_DAYS_REMEMBERED, min_periods=1)
    medians = earlier.median()  # so that one bad afternoon makes no pattern
    ratios = medians.div(medians.mean(axis=1), axis=0)
    # Only as much of the pattern is believed as chance would not make (James–Stein).
    noise = (_NOISE_OF_A_MEDIAN * ratios**2 / earlier.count()).mean(axis=1)
    belief = (1 - noise / ratios.var(axis=1)).clip(lower=0)
    factors = (1 + (ratios - 1).mul(belief, axis=0)).fillna(1).to_numpy()
    return factors[now[:, None] // HOURS, target_hours % HOURS], factors[-1]


def _independent(sizes: np.ndarray) -> float:
    """How many independent values would say as much as these consecutive ones."""
    if len(sizes) < _FEW_ERRORS or not np.ptp(sizes):
        return max(1, len(sizes))
    centred = sizes - sizes.mean()
    carry_over = max(0, centred[1:] @ centred[:-1] / (centred @ centred))
    return len(sizes) * (1 - carry_over) / (1 + carry_over)


def half_widths(
    errors: np.ndarray,
    origins: np.ndarray,
    at: np.ndarray,
    coverage: float,
    factors: np.ndarray | float = 1.0,
) -> np.ndarray:
    """For forecasts issued at the rows `at`, a quantile of each step's latest errors.

    The errors are divided by their `factors` first. An error h steps ahead is known h
    rows after its origin. The quantile has the conformal correction for a small
    sample, counting errors that resemble their neighbours as fewer than they are.
    """
    horizon = errors.shape[1]
    memory = max(_LEAST_MEMORY, _HORIZONS_REMEMBERED * horizon)
    scores = np.abs(errors) / np.where(np.less(factors, _QUIET), np.nan, factors)
    widths = np.zeros((len(at), horizon))
    for step, sizes in enumerate(scores.T, 1):
        measured = np.isfinite(sizes)
        n_known = np.searchsorted(origins[measured] + step, at, side="right")
        n_independent = _independent(sizes[measured][: n_known[0]][-memory:])
        level = min(1.0, coverage * (1 + 1 / n_independent))
        latest = pd.Series(sizes[measured]).rolling(memory, min_periods=1)
        quantiles = np.append(0, latest.quantile(level, "higher"))
        widths[:, step - 1] = quantiles[n_known]
        if step > 1:  # errors grow as those of a random walk do, at most
            grown = widths[:, step - 2] * np.sqrt(step / (step - 1))
            least = np.where(n_known < _FEW_ERRORS, grown, 0)
            widths[:, step - 1] = np.maximum(widths[:, step - 1], least)
    return widths
