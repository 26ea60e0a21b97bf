import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn import metrics

import ssa_lib as ssa


def test_score_is_scikit_learns():
    actual, predicted = np.random.default_rng(0).normal(10, 1, (2, 50))
    measures = (
        metrics.mean_squared_error,
        metrics.mean_absolute_error,
        metrics.r2_score,
    )
    expected = [measure(actual, predicted) for measure in measures]
    np.testing.assert_allclose(
        ssa.score(actual, predicted[:, None])[["mse", "mae", "r2"]], expected
    )


def test_mape_counts_what_it_leaves_out():
    assert ssa.score([0, 10, 20, np.nan], [1, 11, 18, 5])[
        ["mape", "mape_left_out"]
    ].tolist() == [10, 1]


def test_unequal_lengths_are_refused():
    with pytest.raises(ssa.InputError, match="shape"):
        ssa.score([1, 2, 3], [1, 2])


def test_identical_forecasts_do_not_differ():
    assert ssa.diebold_mariano(
        range(50), range(1, 51), range(1, 51), horizon=24
    ).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("horizon", "n"), [(1, 200), (24, 200), (48, 1000), (100, 150)]
)
def test_equally_good_forecasts_seldom_differ_at_any_horizon(horizon, n):
    errors = lfilter(
        np.ones(horizon), 1, np.random.default_rng(0).normal(size=(300, 2, n + horizon))
    )[..., horizon:]
    p_values = [
        ssa.diebold_mariano(np.zeros(n), *pair, horizon=horizon)["p_value"]
        for pair in errors
    ]
    assert np.mean(np.less(p_values, 0.05)) <= 0.08


def test_a_better_forecast_is_found():
    good, bad = np.random.default_rng(0).normal(size=(2, 500)) * [[1], [1.3]]
    result = ssa.diebold_mariano(np.zeros(500), good, bad)
    assert result["difference"] < 0
    assert result["p_value"] < 0.01


def test_five_seeds_cannot_be_significant_and_holm_corrects():
    base = np.arange(5.0)
    results = pd.DataFrame({"old": base, "new": base - [1, 2, 3, 4, 5], "same": base})
    table = ssa.compare(results)
    assert table.loc["new", ["wins", "p_value", "p_holm"]].tolist() == [
        5,
        0.0625,
        0.125,
    ]
    assert table.loc["same", "p_holm"] == 1


def test_compare_pairs_by_row():
    difficulty = np.linspace(100, 500, 12)
    results = pd.DataFrame({"old": difficulty, "new": 0.98 * difficulty})
    assert ssa.compare(results).loc["new", "p_value"] == 2 / 2**12
    mismatched = results.assign(new=results["new"].to_numpy()[::-1])
    assert ssa.compare(mismatched).loc["new", "p_value"] > 0.5
