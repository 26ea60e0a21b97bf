"""What the training part says before any model is fitted: periods, a window range, collinear and leaking inputs.

SciPy and statsmodels are imported where they are used, so that loading a model and predicting do not wait for them.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

SHORTEST_WINDOW, LONGEST_WINDOW = 10, 72
_LONGEST_PERIOD = 2200


def _acf(values: np.ndarray, lags: int) -> np.ndarray:
    from statsmodels.tsa.stattools import acf

    if not np.nanstd(values) > 0:
        return np.eye(1, lags + 1)[0]
    return acf(values, nlags=lags, fft=True, missing="conservative")


def correlogram(series: ArrayLike, lags: int = 200) -> pd.DataFrame:
    """ACF and PACF by lag, with the 95% band of white noise. Missing values keep their place in time."""
    from statsmodels.tsa.stattools import levinson_durbin

    values = np.asarray(series, dtype=float)
    lags = min(lags, len(values) // 2 - 1)
    correlations = _acf(values, lags)
    partial = levinson_durbin(correlations, nlags=lags, isacov=True)[2]
    band = 1.96 / np.sqrt(np.isfinite(values).sum())
    return pd.DataFrame(
        {"acf": correlations, "pacf": partial, "band": band}
    ).rename_axis("lag")


def find_periods(series: ArrayLike) -> list[int]:
    """Up to two periods, in steps: the main one, and a multiple of it that stands out, such as the week.

    They are peaks of the ACF of the changes, which a trend cannot hide, or failing that of the levels.

    Examples:
        >>> find_periods(np.tile([0, 1, 5, 2, 0, -3], 40))
        [6]
    """
    from scipy.signal import find_peaks

    values = np.asarray(series, dtype=float)
    lags = min(len(values) // 3 + 1, _LONGEST_PERIOD)
    for signal, least in ((np.diff(values), 0.1), (values, 0.3)):
        correlations = _acf(signal, lags)
        least = max(least, 4 / np.sqrt(len(values)))
        peaks = find_peaks(correlations, height=least, prominence=least)[0]
        if len(peaks):
            period = int(
                peaks[correlations[peaks] >= 0.6 * correlations[peaks].max()][0]
            )
            near = range(
                max(2, period - 2), min(period + 3, lags + 1)
            )  # noise moves one peak, but not its echoes
            echoes = np.arange(1, max(1, min(8, lags // near[-1])) + 1)
            period = max(near, key=lambda lag: correlations[lag * echoes].mean())
            multiples = correlations[period::period][:15]
            longer = find_peaks(
                multiples, threshold=max(0.01, 1 / np.sqrt(len(values)))
            )[0]
            return [period, *(period * (int(place) + 1) for place in longer[:1])]
    return []


def window_range(series: ArrayLike) -> tuple[int, int]:
    """Windows worth searching, within 10–72: from one period up to twice the last strong PACF lag or period."""
    table = correlogram(series, LONGEST_WINDOW)
    strong = table.index[table["pacf"].abs() > np.maximum(0.1, 2 * table["band"])].max()
    low = max(
        [
            SHORTEST_WINDOW,
            *(period for period in find_periods(series)[:1] if period < LONGEST_WINDOW),
        ]
    )
    return low, int(min(LONGEST_WINDOW, 2 * max(strong, low)))


def collinearity(
    inputs: pd.DataFrame, threshold: float = 0.8, target: pd.Series | None = None
) -> pd.DataFrame:
    """For each numeric column: its closest `partner`, Pearson's `r` with it, its `vif`, and whether to `keep` it.

    Of columns that correlate above `threshold`, the one kept is the closest to `target`, or else the first.
    """
    numbers = inputs.select_dtypes(["number", "bool"]).astype(float)
    numbers = numbers.loc[:, numbers.std() > 0]
    if numbers.shape[1] < 2:
        return pd.DataFrame(
            {"partner": None, "r": np.nan, "vif": 1.0, "keep": True}, numbers.columns
        )
    r = numbers.corr().fillna(0) - np.eye(numbers.shape[1])
    order = (
        r.columns
        if target is None
        else numbers.corrwith(target).abs().sort_values(ascending=False).index
    )
    kept: list[object] = []
    for name in order:
        if not (r.loc[name, kept].abs() > threshold).any():
            kept.append(name)
    partners = r.abs().idxmax().tolist()
    scaled = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()
    vif = np.linalg.inv(
        scaled.T @ scaled / (len(scaled) - 1) + 1e-12 * np.eye(len(r))
    ).diagonal()
    closest = [
        r.at[name, partner] for name, partner in zip(r.index, partners, strict=True)
    ]
    return pd.DataFrame(
        {"partner": partners, "r": closest, "vif": vif, "keep": r.index.isin(kept)},
        r.index,
    )


def leaking_inputs(
    inputs: pd.DataFrame, target: pd.Series, leads: range
) -> dict[object, int]:
    """Inputs that nearly equal the target some steps later, with that lead.

    "Nearly" is a straight-line fit with under a third of the error of repeating the last value.
    """
    limit = (target.diff() ** 2).mean() / 9
    inputs = inputs.loc[:, inputs.std() > 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = pd.DataFrame(
            {
                lead: (1 - inputs.corrwith(target.shift(-lead)) ** 2) * target.var()
                for lead in leads
            }
        )
    now = (
        (1 - inputs.corrwith(target) ** 2) * target.var() if 0 not in leads else np.inf
    )
    suspects = errors[errors.min(axis=1) < np.minimum(limit, now / 9)]
    return {name: int(row.idxmin()) for name, row in suspects.iterrows()}
