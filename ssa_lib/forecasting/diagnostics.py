"""What the training part says before any model is fitted.

It gives periods, a window range, and collinear inputs. SciPy and
statsmodels are imported where they are used, so that loading a model and predicting do
not wait for them.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.forecasting.autocorrelation import correlogram, plain_acf

SHORTEST_WINDOW = 10
LONGEST_WINDOW = 72
_STRONG_PACF = 0.1  # a weaker lag does not lengthen the window, however long the series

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
        correlations = plain_acf(signal, lags)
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
