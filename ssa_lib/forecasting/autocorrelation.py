"""The ACF and PACF of a series that may have gaps."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

_NORMAL_95 = 1.96  # standard errors on each side of a 95% band
_FILL_ROUNDS = 20  # the first half is left out, while the first guess still shows
_INTERPOLATED_STEPS = 5  # further into a gap, the mean is a better guess than a line
_JITTER = 1e-8  # white noise, as a share of the variance, that keeps a fit solvable


def plain_acf(values: np.ndarray, lags: int) -> np.ndarray:
    """The ACF, with missing values taken as the mean, which shrinks it toward 0."""
    from statsmodels.tsa.stattools import acf

    if not np.nanstd(values) > 0:
        return np.eye(1, lags + 1)[0]
    return acf(values, nlags=lags, fft=True, missing="conservative")


def _acf_across_gaps(values: np.ndarray, lags: int) -> np.ndarray:
    """The ACF that the series would have without its gaps, by stochastic EM.

    Each round fits an autoregression to the filled series, and draws the missing values
    afresh from it. Dividing each lag by its number of pairs would be simpler, but that
    ACF need not be positive definite, and its PACF swings wildly on a smooth series.
    """
    missing = np.isnan(values)
    centred = values - np.nanmean(values)
    guess = pd.Series(centred).interpolate(
        limit=_INTERPOLATED_STEPS, limit_direction="both"
    )
    filled = guess.fillna(0).to_numpy(copy=True)
    rng = np.random.default_rng(0)  # the same series always gives the same answer
    estimates = []
    for _ in range(_FILL_ROUNDS):
        correlations = plain_acf(filled, lags)
        correlations[1:] *= 1 - _JITTER
        estimates.append(correlations)
        filled[missing] = _draw_missing(filled, missing, correlations, rng)
    settled = estimates[_FILL_ROUNDS // 2 :]
    return np.mean(settled, axis=0)


def _draw_missing(
    filled: np.ndarray,
    missing: np.ndarray,
    correlations: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """A draw of the missing values, given the rest, from the AR model with this ACF.

    They are the values that bring the model's one-step errors closest to fresh noise.
    """
    from scipy.linalg import solve_toeplitz, solveh_banded

    weights = solve_toeplitz(correlations[:-1], correlations[1:])  # Yule and Walker
    error_filter = np.append(1, -weights)
    error_variance = filled.var() * (error_filter @ correlations)
    known_errors = np.convolve(np.where(missing, 0, filled), error_filter)
    noise = rng.normal(0, np.sqrt(error_variance), len(known_errors))
    right_side = np.correlate(noise - known_errors, error_filter)[missing]

    # The normal equations are banded: only values within the model's order interact.
    order = len(weights)
    coupling = np.correlate(error_filter, error_filter, "full")[order:]
    rows = np.flatnonzero(missing)
    diagonals = []
    for offset in range(len(rows)):
        distances = rows[offset:] - rows[: len(rows) - offset]
        near = np.flatnonzero(distances <= order)
        if not len(near):
            break
        diagonal = np.zeros(len(rows))
        diagonal[near] = coupling[distances[near]]
        diagonals.append(diagonal)
    return solveh_banded(diagonals, right_side, lower=True)


def _white_noise_band(present: np.ndarray, lags: int) -> np.ndarray:
    """The 95% band by lag. It widens as gaps take pairs away, up to 1 for no pairs."""
    n = len(present)
    shares = [np.mean(present[lag:] & present[: n - lag]) for lag in range(lags + 1)]
    with np.errstate(divide="ignore"):
        return np.minimum(_NORMAL_95 / np.sqrt(n * np.array(shares)), 1)


def correlogram(series: ArrayLike, lags: int = 200) -> pd.DataFrame:
    """ACF and PACF by lag, with the 95% band of white noise.

    Missing values keep their place in time, and do not pull the correlations toward 0.
    """
    from statsmodels.tsa.stattools import levinson_durbin

    values = np.asarray(series, dtype=float)
    lags = min(lags, len(values) // 2 - 1)
    present = np.isfinite(values)
    if not present.all() and np.nanstd(values) > 0:
        correlations = _acf_across_gaps(values, lags)
    else:
        correlations = plain_acf(values, lags)
    partial = levinson_durbin(correlations, nlags=lags, isacov=True)[2]
    band = _white_noise_band(present, lags)
    table = pd.DataFrame({"acf": correlations, "pacf": partial, "band": band})
    return table.rename_axis("lag")
