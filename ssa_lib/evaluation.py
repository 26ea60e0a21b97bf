"""Metrics, and tests of whether one model really beats another."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_count

_NEAR_ZERO = 0.05  # of the mean absolute value
# Newey and West's variance takes at least 1.3 √n lags, since too few make the test
# reject too often. Its Bartlett weights leave about 1.5 n / lags degrees of freedom.
_LAGS_A_ROOT = 1.3
_BARTLETT_FREEDOM = 1.5


def _paired(**arrays: ArrayLike) -> list[np.ndarray]:
    """The arrays as floats, all of one shape. A single column counts as a vector."""
    values = [
        np.atleast_1d(np.asarray(array, dtype=float).squeeze())
        for array in arrays.values()
    ]
    if len({value.shape for value in values}) > 1:
        shapes = ", ".join(
            f"{name} has shape {value.shape}"
            for name, value in zip(arrays, values, strict=True)
        )
        raise InputError(f"{shapes}: give one prediction for each actual value.")
    return values


def score(actual: ArrayLike, predicted: ArrayLike) -> pd.Series:
    """MSE, RMSE, MAE, R² and MAPE (%) over the values whose `actual` is not missing.

    MAPE leaves out actual values under 5% of their mean size; `mape_left_out`
    counts them.

    Examples:
        >>> float(score([1, 2, None], [1, 4, 9])["mae"])
        1.0
    """
    truth, guess = _paired(actual=actual, predicted=predicted)
    known = np.isfinite(truth)
    if not known.any():
        raise InputError("actual holds no value: scoring needs at least one.")
    errors = np.abs(truth - guess)[known]
    truth = truth[known]
    mse = np.mean(errors**2)
    variance = truth.var() if np.ptp(truth) else 0  # a constant has only rounding
    sizes = np.abs(truth)
    large = sizes > _NEAR_ZERO * sizes.mean()
    mape = 100 * np.mean(errors[large] / sizes[large]) if large.any() else np.nan
    return pd.Series(
        {
            "mse": mse,
            "rmse": np.sqrt(mse),
            "mae": errors.mean(),
            "r2": 1 - mse / variance if variance else np.nan,
            "mape": mape,
            "mape_left_out": np.sum(~large),
        }
    )


def diebold_mariano(
    actual: ArrayLike, first: ArrayLike, second: ArrayLike, horizon: int = 1
) -> pd.Series:
    """Test whether two forecasts have the same squared error.

    A negative `difference` favours `first`. Rows are consecutive origins; columns, if
    any, are steps ahead, and are averaged. Errors of overlapping forecasts are
    correlated, so the variance is Newey and West's over at least twice the horizon, and
    the statistic is read against Student's t with as many degrees of freedom as that
    estimate has.
    """
    from scipy import stats
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    require_count("horizon", horizon)
    arrays = _paired(actual=actual, first=first, second=second)
    truth, one, other = (values.reshape(len(values), -1) for values in arrays)
    by_step = pd.DataFrame((truth - one) ** 2 - (truth - other) ** 2)
    gaps = by_step.mean(axis=1).dropna().to_numpy()
    n = len(gaps)
    if n < 2:
        raise InputError(f"{n} forecast(s) cannot be tested: give at least two.")
    steps = max(horizon, truth.shape[1])
    lags = max(2 * steps, int(_LAGS_A_ROOT * n**0.5))
    lags = min(lags, n - 1)
    variance = S_hac_simple(gaps - gaps.mean(), nlags=lags).item() / n**2
    # Put back what removing the mean takes from the estimate.
    variance /= 1 - lags / n + (lags / n) ** 2 / 3
    with np.errstate(divide="ignore"):
        statistic = gaps.mean() / np.sqrt(max(variance, 0)) if gaps.any() else 0.0
    p_value = 2 * stats.t.sf(abs(statistic), df=_BARTLETT_FREEDOM * n / lags)
    return pd.Series(
        {"difference": gaps.mean(), "statistic": statistic, "p_value": p_value}
    )


def compare(results: pd.DataFrame, reference: str | None = None) -> pd.DataFrame:
    """Compare methods over paired repeats: a column a method, a row a repeat.

    Lower is better. Each method meets `reference` (the first column by default) row by
    row, in Wilcoxon's signed-rank test. `p_holm` corrects for making several
    comparisons; `wins` counts the rows where it beat the reference.

    Pairing is right when the methods in a row share something that moves their scores
    together, such as a split, a period of data or a test function, and the rows are
    independent. A shared seed number alone does not make two searches a pair. For
    independent runs on one fixed problem, use `scipy.stats.mannwhitneyu`: here the
    p-value would depend on which runs happen to share a row.
    """
    from scipy import stats
    from statsmodels.stats.multitest import multipletests

    results = pd.DataFrame(results).astype(float)
    reference = results.columns[0] if reference is None else reference
    if reference not in results:
        raise InputError(
            f"reference={reference!r} is not a column: "
            f"choose from {list(results.columns)}."
        )
    if min(results.shape) < 2 or not np.isfinite(results.to_numpy()).all():
        raise InputError(
            f"results has shape {results.shape} or a gap: "
            "give 2 or more methods, each on every seed."
        )
    gaps = results.drop(columns=reference).sub(results[reference], axis=0)
    p_values = gaps.apply(
        lambda gap: stats.wilcoxon(gap[gap != 0]).pvalue if gap.any() else 1.0
    )
    table = results.agg(["mean", "std", "median"]).T
    return table.assign(
        difference=gaps.mean(),
        wins=(gaps < 0).sum().astype("Int64"),
        p_value=p_values,
        p_holm=pd.Series(multipletests(p_values, method="holm")[1], p_values.index),
    )
