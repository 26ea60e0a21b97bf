"""Inputs that are parts of a decomposition of the whole series: bands and modes."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

ROWS_FOR_A_LAG = 12  # so that both sides' terms are a sixth of the rows
NEWS = 1e-5  # of an input's variance: if less is left, the past alone explains it
_RIDGE = 1e-10
_LAGS = 50  # of the shorter regressions: two days of hours
_TREND_LAGS = 4  # enough to continue a cubic
_CHANCE = 1e-4  # that the future seems to explain an input which it does not
_LEFT_BY_A_PATTERN = 0.01  # of its variance; a real daily cycle varies more
_BLURRED_WITH_THE_MEAN = 4  # frequencies: the half-width of the taper's main lobe
# Of the power in the octaves above. A difference of real readings keeps ten times
# this, and the shortest of Daubechies' smooth wavelets a twentieth of it.
_LEFT_BELOW_A_BAND = 3e-4
_FEWEST_SWINGS = 20
_SWINGS_OF_A_MODE = 0.97  # that cross zero: 0.75 in noise, 0.91 in its differences
_SLOPES_OF_A_MODE = (0.6, 1.5)  # of the target on it. On a difference it is 0.5
_LEFT_BY_A_SUM = 0.05  # of a part's variance: the modes of EEMD add up only roughly
_WEIGHT_IN_A_SUM = 0.2  # how far from 1 it may be
_SIGNIFICANT = 5  # standard errors
_NOISE_OF_A_TREND = 5e-3  # beside the target's, each as a share of its variance
_ERROR_WITH_PARTS = 0.85  # squared: parts made from the past alone leave nearly all


def slopes(inputs: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Of each input's regression on `terms`, some of which may repeat others."""
    gram = terms.T @ terms
    gram += _RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    return np.linalg.solve(gram, terms.T @ inputs)


def unexplained_variance(inputs: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Of each input, after a regression on `terms`. Both are centred."""
    residuals = inputs - terms @ slopes(inputs, terms)
    return (residuals**2).sum(axis=0) / (len(terms) - terms.shape[1])


def parts_of_a_decomposition(
    inputs: pd.DataFrame, target: pd.Series, found: list[Hashable]
) -> list[Hashable]:
    """Bands and modes, and all the parts of a sum that holds a leak."""
    filled = inputs.interpolate(limit_direction="both")
    y = target.interpolate(limit_direction="both").to_numpy(float)
    parts: list[Hashable] = []
    for name, column in filled.items():
        x = column.to_numpy()
        has_the_shape = _is_band(x, y) or _is_mode(x, y) or _is_mode(y - x, y)
        is_part = has_the_shape and not repeats(x) and _future_explains(x, y)
        leaks = is_part or name in found
        if leaks:
            parts.append(name)
        if leaks or _is_trend(x, y):
            # A slow part that the table lacks hardly shows in the differences.
            others = _rest_of_the_sum(name, inputs, target)
            others += _rest_of_the_sum(name, inputs.diff(), target.diff())
            others = list(dict.fromkeys(others))
            if others and (leaks or _parts_foretell(filled[[name, *others]], y)):
                parts += [name, *others]
    return parts


def _error(values: np.ndarray, terms: np.ndarray) -> float:
    """The variance of one series that a regression on `terms` leaves."""
    centred = terms - terms.mean(axis=0)
    return float(unexplained_variance(values - values.mean(), centred))


def _next_step_error(values: np.ndarray, known: np.ndarray, n_lags: int) -> float:
    """Of a linear forecast from the last rows of `known`: one series, or several."""
    windows = sliding_window_view(known[:-1], n_lags, axis=0)
    return _error(values[n_lags:], windows.reshape(len(windows), -1))


def _n_lags(n_rows: int) -> int:
    return int(np.clip(n_rows // ROWS_FOR_A_LAG, 1, _LAGS))


def _future_explains(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether later values of `y` add to what the earlier say of `x`: an F test."""
    reach = _n_lags(len(y))
    around = sliding_window_view(y, 2 * reach + 1)
    x = x[reach:-reach]
    after_past = _error(x, around[:, : reach + 1])
    after_both = _error(x, around)
    if after_past <= NEWS * x.var():
        return False
    freedom = len(x) - around.shape[1]
    gain = (after_past * (freedom + reach) - after_both * freedom) / reach
    return gain > stats.f.isf(_CHANCE, reach, freedom) * after_both


def repeats(x: np.ndarray, tolerance: float = _LEFT_BY_A_PATTERN) -> bool:
    """Whether `x` is a fixed pattern, like a timetable, and so known in advance."""
    from scipy import signal  # slow to import, and a saved model never needs it

    x = x - x.mean()
    half = len(x) // 2
    # The first half beside each stretch that begins in its own second half.
    early = x[:half]
    later = x[half // 2 : 2 * half]
    products = signal.correlate(later, early, mode="valid")
    squares = signal.correlate(later**2, np.ones(half), mode="valid")
    distances = squares - 2 * products + early @ early
    return distances.min() < tolerance * (early @ early)


def _is_band(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether, below some frequency, `x` is exactly nothing or exactly `y`, rescaled.

    So is a wavelet band, and a denoised series. A sensor errs at all frequencies.
    """
    from scipy import signal

    taper = signal.get_window("blackmanharris", len(y))
    x_waves = np.fft.rfft(taper * (x - x.mean()))
    y_waves = np.fft.rfft(taper * (y - y.mean()))
    edge = 2 * _BLURRED_WITH_THE_MEAN
    while 4 * edge < len(y_waves):
        below = slice(_BLURRED_WITH_THE_MEAN, edge)
        slow = y_waves[below]
        gain = np.vdot(slow, x_waves[below]).real / np.vdot(slow, slow).real
        power = np.abs(x_waves - gain * y_waves) ** 2
        octaves = [power[k * edge : 2 * k * edge] for k in (2, 4, 8)]
        # The median passes over the few lines that a daily cycle consists of.
        above = max(np.median(octave) for octave in octaves if octave.size)
        if power[below].mean() < _LEFT_BELOW_A_BAND * above:
            return True
        edge *= 2
    return False


def _n_crossings(x: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sign(x[x != 0]))))


def _swings_through_zero(x: np.ndarray) -> bool:
    n_swings = _n_crossings(np.diff(x))
    return _n_crossings(x) >= max(_FEWEST_SWINGS, _SWINGS_OF_A_MODE * n_swings)


def _is_mode(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether `x` is a part of `y` with a zero between any two turns, as EMD makes it.

    If the target swings so itself, like a tide, then real inputs do too.
    """
    if not _swings_through_zero(x) or _swings_through_zero(y - y.mean()):
        return False
    least, most = _SLOPES_OF_A_MODE
    return least < stats.linregress(x, y).slope < most


def _is_trend(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether an input follows from its own past with next to no noise."""
    n_lags = min(_n_lags(len(y)), _TREND_LAGS)
    if not np.ptp(x[:-n_lags]) or not np.ptp(y[:-n_lags]):
        return False
    noise = _next_step_error(x, x, n_lags) / x.var()
    return noise < _NOISE_OF_A_TREND * _next_step_error(y, y, n_lags) / y.var()


def _rest_of_the_sum(
    name: Hashable, inputs: pd.DataFrame, target: pd.Series
) -> list[Hashable]:
    """The other inputs that add up to the target with this one, if any do."""
    rows = (inputs[name].notna() & target.notna()).to_numpy()
    x = inputs[name].to_numpy()[rows]
    others = inputs.drop(columns=[name])[rows]
    others = others.fillna(others.mean()).dropna(axis="columns")
    y = target.to_numpy(float)[rows]
    if len(y) < 2 * (others.shape[1] + 1) or not np.ptp(y):
        return []

    # Beside the target the parts cancel, so each of the others has the weight -1.
    own = _apart_from(y, x)
    terms = _apart_from(y, others.to_numpy())
    inverse = np.linalg.pinv(terms, rtol=_RIDGE)
    weights = inverse @ own
    standard_errors = np.std(own - terms @ weights) * np.linalg.norm(inverse, axis=1)
    is_needed = np.abs(weights) > _SIGNIFICANT * standard_errors
    parts = others.loc[:, is_needed & (np.abs(weights + 1) < _WEIGHT_IN_A_SUM)]
    left = y - x - parts.sum(axis="columns").to_numpy()
    return parts.columns.tolist() if left.var() < _LEFT_BY_A_SUM * own.var() else []


def _apart_from(y: np.ndarray, values: np.ndarray) -> np.ndarray:
    """What a straight line in `y` leaves of one series, or of several."""
    line = np.column_stack([np.ones(len(y)), y - y.mean()])
    return values - line @ np.linalg.lstsq(line, values)[0]


def _parts_foretell(parts: pd.DataFrame, y: np.ndarray) -> bool:
    """Whether the parts' past forecasts the target much better than its own does."""
    n_lags = _n_lags(3 * len(y) // parts.shape[1])
    with_parts = _next_step_error(y, parts.to_numpy(), n_lags)
    return with_parts < _ERROR_WITH_PARTS * _next_step_error(y, y, n_lags)
