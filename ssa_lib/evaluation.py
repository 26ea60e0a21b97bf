"""Metrics, and tests of whether one model really beats another."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ssa_lib.errors import InputError, require_count

_NEAR_ZERO = 0.05  # of the mean absolute value
# Newey and West's variance takes at least 1.3 √n lags, since too few make the test
# reject too often. Its Bartlett weights leave about 1.5 n / lags degrees of freedom.
_LAGS_A_ROOT = 1.3
_BARTLETT_FREEDOM = 1.5
_ROUNDING = 1e-9  # of a score: runs that differ by less are the same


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


def lags_and_freedom(n: int, steps: int) -> tuple[int, float]:
    """The lags and the degrees of freedom of a test of `n` forecasts of `steps`."""
    lags = max(2 * steps, int(_LAGS_A_ROOT * n**0.5))
    lags = max(1, min(lags, n - 1))
    return lags, _BARTLETT_FREEDOM * n / lags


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
    lags, freedom = lags_and_freedom(n, steps=max(horizon, truth.shape[1]))
    variance = S_hac_simple(gaps - gaps.mean(), nlags=lags).item() / n**2
    # Put back what removing the mean takes from the estimate.
    variance /= 1 - lags / n + (lags / n) ** 2 / 3
    with np.errstate(divide="ignore"):
        statistic = gaps.mean() / np.sqrt(max(variance, 0)) if gaps.any() else 0.0
    p_value = 2 * stats.t.sf(abs(statistic), df=freedom)
    return pd.Series(
        {"difference": gaps.mean(), "statistic": statistic, "p_value": p_value}
    )


def compare(
    results: pd.DataFrame, reference: str | None = None, paired: bool = True
) -> pd.DataFrame:
    """Compare methods over repeats: a column a method, a row a repeat.

    Lower is better. Each method meets `reference` (the first column by default).
    `p_holm` corrects for making several comparisons.

    `paired` is right when the methods in a row share something that moves their scores
    together, such as a split, a period of data or a test function, and the rows are
    independent. The test is then Wilcoxon's signed-rank test, and `wins` counts the
    rows where a method beat the reference.

    A shared seed number alone does not make two searches a pair. For independent runs
    on one fixed problem, give `paired=False`. The test is then Mann and Whitney's, and
    `wins` counts over every pair of runs. A method whose runs are all alike is one
    value, not a sample: the other's runs meet that value in Wilcoxon's test, and two
    such methods have no p-value.
    """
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
    ours = results[reference].to_numpy()
    rivals = results.drop(columns=reference)
    gaps = rivals.sub(ours, axis=0)
    if paired:
        p_values = gaps.apply(_signed_rank)
        wins = (gaps < 0).sum()
    else:
        p_values = rivals.apply(lambda rival: _unpaired(rival.to_numpy(), ours))
        wins = rivals.apply(lambda rival: np.less.outer(rival.to_numpy(), ours).sum())
    table = results.agg(["mean", "std", "median"]).T
    return table.assign(
        difference=gaps.mean(),
        wins=wins.astype("Int64"),
        p_value=p_values,
        p_holm=holm(p_values),
    )


def holm(p_values: pd.Series) -> pd.Series:
    """Holm's correction. A missing p-value stays missing, and does not count."""
    # statsmodels has it too, but collects garbage in each call, for 0.1 seconds.
    rising = p_values.dropna().sort_values()
    corrected = (rising * np.arange(len(rising), 0, -1)).cummax()
    return corrected.clip(upper=1).reindex(p_values.index)


def varies(scores: ArrayLike) -> bool:
    """Whether a method's score changes from run to run."""
    values = np.asarray(scores, dtype=float)
    return bool(np.ptp(values) > _ROUNDING * np.abs(values).max())


def smallest_p_value(n_runs: int, both_vary: bool) -> float:
    """What `compare(paired=False)` gives when one method wins every time."""
    n_orders = math.comb(2 * n_runs, n_runs) if both_vary else 2**n_runs
    return 2 / n_orders


def _signed_rank(gaps: np.ndarray | pd.Series) -> float:
    from scipy import stats

    return stats.wilcoxon(gaps[gaps != 0]).pvalue if gaps.any() else 1.0


def _unpaired(first: np.ndarray, second: np.ndarray) -> float:
    from scipy import stats

    if varies(first) and varies(second):
        # The normal approximation would let three tied runs a side pass for a result.
        return stats.mannwhitneyu(first, second, method="exact").pvalue
    if varies(first) or varies(second):
        return _signed_rank(first - second)
    return np.nan
