"""What the training part says before any model is fitted.

It gives periods, a window range, and collinear inputs. SciPy and
statsmodels are imported where they are used, so that loading a model and predicting do
not wait for them.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

SHORTEST_WINDOW = 10
LONGEST_WINDOW = 72
_NORMAL_95 = 1.96  # standard errors on each side of a 95% band
_STRONG_PACF = 0.1  # a weaker lag does not lengthen the window, however long the series

_FILL_ROUNDS = 20  # the first half is left out, while the first guess still shows
_INTERPOLATED_STEPS = 5  # further into a gap, the mean is a better guess than a line
_JITTER = 1e-8  # white noise, as a share of the variance, that keeps a fit solvable

_LONGEST_PERIOD = 2200  # steps; a week of 5-minute readings is 2016
_FEWEST_CYCLES = 3  # a period must fit into the series this often
_LOWEST_PEAK_OF_CHANGES = 0.1
_LOWEST_PEAK_OF_LEVELS = 0.3
_PEAK_STANDARD_ERRORS = 4  # noise seldom reaches this at any of many lags
_MAIN_PEAK_SHARE = 0.6  # the main period is the first peak with this share of the top
_PEAK_SHIFT = 2  # steps by which noise may move a peak
_MOST_ECHOES = 8  # multiples of a period that are averaged to place it
_MOST_MULTIPLES = 15  # multiples of the main period among which a longer one is sought
_LEAST_RISE = 0.01  # of the longer period's ACF over the multiples on either side

_RIDGE = 1e-12  # gives exact copies a huge VIF in place of a singular matrix


def _acf(values: np.ndarray, lags: int) -> np.ndarray:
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
        correlations = _acf(filled, lags)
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
        correlations = _acf(values, lags)
    partial = levinson_durbin(correlations, nlags=lags, isacov=True)[2]
    band = _white_noise_band(present, lags)
    table = pd.DataFrame({"acf": correlations, "pacf": partial, "band": band})
    return table.rename_axis("lag")


def find_periods(series: ArrayLike) -> list[int]:
    """Up to two periods, in steps: the main one, and a multiple that stands out.

    The multiple may be the week, say. They are peaks of the ACF of the changes, which a
    trend cannot hide, or failing that of the levels.

    Examples:
        >>> find_periods(np.tile([0, 1, 5, 2, 0, -3], 40))
        [6]
    """
    from scipy.signal import find_peaks

    values = np.asarray(series, dtype=float)
    lags = min(len(values) // _FEWEST_CYCLES + 1, _LONGEST_PERIOD)
    signals = [
        (np.diff(values), _LOWEST_PEAK_OF_CHANGES),
        (values, _LOWEST_PEAK_OF_LEVELS),
    ]
    for signal, lowest in signals:
        correlations = _acf(signal, lags)
        standard_error = 1 / np.sqrt(len(values))
        height = max(lowest, _PEAK_STANDARD_ERRORS * standard_error)
        peaks = find_peaks(correlations, height=height, prominence=height)[0]
        if not len(peaks):
            continue
        period = _main_period(correlations, peaks)
        multiples = correlations[period::period][:_MOST_MULTIPLES]
        rise = max(_LEAST_RISE, standard_error)
        longer = find_peaks(multiples, threshold=rise)[0]
        if len(longer):
            return [period, period * (int(longer[0]) + 1)]
        return [period]
    return []


def _main_period(correlations: np.ndarray, peaks: np.ndarray) -> int:
    """The first high peak, placed by its echoes: noise moves one peak, but not all."""
    lags = len(correlations) - 1
    heights = correlations[peaks]
    first = int(peaks[heights >= _MAIN_PEAK_SHARE * heights.max()][0])
    shortest = max(2, first - _PEAK_SHIFT)
    longest = min(first + _PEAK_SHIFT, lags)
    echoes = np.arange(1, min(_MOST_ECHOES, lags // longest) + 1)
    near = range(shortest, longest + 1)
    return max(near, key=lambda lag: correlations[lag * echoes].mean())


def window_range(series: ArrayLike) -> tuple[int, int]:
    """Windows worth searching, within 10–72.

    They run from one period up to twice the last strong PACF lag or period.
    """
    table = correlogram(series, LONGEST_WINDOW)
    strong = table["pacf"].abs() > np.maximum(_STRONG_PACF, 2 * table["band"])
    last_strong = table.index[strong].max()
    periods = find_periods(series)
    low = SHORTEST_WINDOW
    if periods and periods[0] < LONGEST_WINDOW:
        low = max(low, periods[0])
    high = min(LONGEST_WINDOW, 2 * max(last_strong, low))
    return low, int(high)


def collinearity(
    inputs: pd.DataFrame, threshold: float = 0.8, target: pd.Series | None = None
) -> pd.DataFrame:
    """How far each numeric column repeats the others.

    A row gives its closest `partner`, Pearson's `r` with it, its `vif`, and whether to
    `keep` it. Of columns that correlate above `threshold`, the one kept is the closest
    to `target`, or else the first.
    """
    numbers = inputs.select_dtypes(["number", "bool"]).astype(float)
    numbers = numbers.loc[:, numbers.std() > 0]
    if numbers.shape[1] < 2:
        alone = {"partner": None, "r": np.nan, "vif": 1.0, "keep": True}
        return pd.DataFrame(alone, numbers.columns)
    r = numbers.corr().fillna(0) - np.eye(numbers.shape[1])
    order = r.columns
    if target is not None:
        order = numbers.corrwith(target).abs().sort_values(ascending=False).index
    kept: list[object] = []
    for name in order:
        if not (r.loc[name, kept].abs() > threshold).any():
            kept.append(name)
    partners = r.abs().idxmax().tolist()
    closest = [r.at[pair] for pair in zip(r.index, partners, strict=True)]
    scaled = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()
    covariance = scaled.T @ scaled / (len(scaled) - 1)
    vif = np.linalg.inv(covariance + _RIDGE * np.eye(len(r))).diagonal()
    keep = r.index.isin(kept)
    table = {"partner": partners, "r": closest, "vif": vif, "keep": keep}
    return pd.DataFrame(table, r.index)
