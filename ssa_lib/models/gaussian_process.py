"""A Gaussian process: the series as a sum of noise, levels, trends and seasons.

Each part is known by its covariance, and only its variance is learnt, from the
likelihood of the series' changes. A forecast is the changes' conditional mean. So a
few noisy years give a smooth season, and a period need not be a whole number of rows.
"""

import math
from collections.abc import Sequence

import numpy as np
from optuna.distributions import FloatDistribution
from scipy.linalg import cholesky, inv, solve_triangular, toeplitz

from ssa_lib.models.examples import Examples, History, behind
from ssa_lib.models.family import Family, Params, State

_SWING_ROWS = 3  # in which a passing swing fades
_TREND_PERIODS = 2  # in which a passing trend fades
_LASTING_PERIODS = 200  # in which a lasting trend or season does
_ROWS_WITHOUT_A_PERIOD = 12  # stand in for one
_SEASON_SMOOTHNESS = (0, 3)  # harmonics fall by these powers: a rough and a smooth one
_MOST_HARMONICS = 200  # enough for any pattern of 365 days
# The rows of a stretch span two periods, within limits: work grows with their cube.
_STRETCH_PERIODS = 2
_STRETCH_ROWS = (256, 512)
_READ_ROWS = 1000  # by a forecast
_AT_ONCE = 4096  # forecasts, whose rows are in memory together
_ROUNDS = 15
# A prior, in degrees of freedom, which lets no part vanish on the word of a few rows.
_PRIOR_FOUND = 1.0
_PRIOR_EXPECTED = 0.5
_JITTER = 1e-8  # of the variance, against rounding


def covariances(n_lags: int, periods: Sequence[float], fading: float) -> np.ndarray:
    """How each part's changes are correlated, shaped (part, lag).

    A passing season fades in `fading` periods.
    """
    lags = np.abs(np.arange(-1, n_lags + 1))
    noise = lags == 0
    random_walk = -lags
    of_values = [noise, np.exp(-lags / _SWING_ROWS), random_walk]
    for period in periods:
        harmonics = np.arange(1.0, min(round(period) // 2, _MOST_HARMONICS) + 1)
        waves = np.cos(2 * np.pi * np.outer(lags, harmonics) / period)
        for power in _SEASON_SMOOTHNESS:
            season = waves @ harmonics**-power
            for life in (fading, _LASTING_PERIODS):
                of_values.append(season * np.exp(-lags / (life * period)))

    of_changes = list(-np.diff(of_values, n=2))
    shortest = min(periods, default=_ROWS_WITHOUT_A_PERIOD)
    for life in (_TREND_PERIODS, _LASTING_PERIODS):
        of_changes.append(np.exp(-np.arange(n_lags) / (life * shortest)))
    return np.array([each / each[0] for each in of_changes])


def _matrix(covariance: np.ndarray) -> np.ndarray:
    return toeplitz(covariance) + _JITTER * covariance[0] * np.eye(len(covariance))


def likely_variances(stretches: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Each part's variance, from changes that are shaped (stretch, row).

    A part grows while more of it is found in the changes than its variance leads one
    to expect. Without the prior, that ends at the greatest likelihood.
    """
    n_stretches, n_rows = stretches.shape
    lags = toeplitz(np.arange(n_rows)).ravel()
    variances = np.full(len(parts), (np.mean(stretches**2) + _JITTER) / len(parts))
    for _ in range(_ROUNDS):
        precision = inv(_matrix(variances @ parts))
        weights = stretches @ precision
        found = parts @ np.bincount(lags, (weights.T @ weights).ravel())
        expected = parts @ np.bincount(lags, precision.ravel()) * n_stretches
        growth = variances * found + _PRIOR_FOUND
        variances *= growth / (variances * expected + _PRIOR_EXPECTED)
    return variances


class GaussianProcessFamily(Family):
    label = "Gaussian process"
    space = {"fading": FloatDistribution(2, 20, log=True)}
    usual = {"fading": 5.0}
    trust = 12.0
    reads_history = True

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        history = examples.x
        changes = np.diff(history.values)
        wanted = _STRETCH_PERIODS * max(history.periods, default=0)
        n_rows = min(len(changes), int(np.clip(wanted, *_STRETCH_ROWS)))
        ends = np.linspace(n_rows, len(changes), math.ceil(len(changes) / n_rows))
        stretches = behind(changes, ends.astype(int) - 1, n_rows)
        n_lags = _READ_ROWS + history.horizon
        parts = covariances(n_lags, history.exact_periods, params["fading"])
        return {"covariance": likely_variances(stretches, parts[:, :n_rows]) @ parts}

    def predict(self, state: State, x: History) -> np.ndarray:
        changes = np.diff(x.values)
        covariance = state["covariance"]
        most = min(len(covariance) - x.horizon, x.origins[-1])
        # This turns changes into independent shocks. Its corner does so for fewer.
        factor = cholesky(_matrix(covariance[:most]), lower=True)
        to_shocks = solve_triangular(factor, np.eye(most), lower=True)
        n_read = np.minimum(x.origins, most)
        coming = np.empty((len(x.origins), x.horizon))
        for count in np.unique(n_read):
            alike = np.flatnonzero(n_read == count)
            corner = to_shocks[:count, :count]
            lags = np.arange(count, 0, -1)[:, None] + np.arange(x.horizon)
            for chosen in np.array_split(alike, math.ceil(len(alike) / _AT_ONCE)):
                latest = behind(changes, x.origins[chosen] - 1, count)
                chain = [latest, corner.T, corner, covariance[lags]]
                coming[chosen] = np.linalg.multi_dot(chain)
        return x.values[x.origins, None] + coming.cumsum(axis=1)
