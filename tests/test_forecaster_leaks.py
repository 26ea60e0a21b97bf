"""Change every value after a time in the test part: nothing decided or issued up to then may change."""

import numpy as np
import pandas as pd
import pytest

import ssa_lib as ssa

OPTIONS = [
    {},
    {"network": "cnn-lstm", "optimizer": "issa"},
    {"layers": 2, "loss": "mae", "optimizer": "ssa"},
    {"network": "cnn-lstm", "layers": 2, "recipe": "plain", "optimizer": "woa"},
    {"recipe": "plain", "scaling": "zscore", "collinear": "drop", "optimizer": "pso"},
    {"scaling": "minmax", "collinear": "pca", "optimizer": "tpe"},
    {"known": ["holiday"], "repair_outliers": True, "optimizer": "random"},
    {
        "optimizer": "nsga2",
        "inputs": ["temperature"],
        "space": {"base": "seasonal_naive", "window": 12},
    },
]


def decided_by(frame, time, prepare, options):
    settings = {
        "horizon": 3,
        "n_trials": 5,
        "epochs": 2,
        "n_jobs": 1,
        "progress": False,
    } | options
    model = ssa.Forecaster("load", **settings).fit(prepare(frame))
    trials = [
        (trial.params, trial.values, trial.intermediate_values)
        for trial in model.study_.trials
    ]
    issued = model.backtest_.query("origin <= @time").drop(columns="actual")
    assert issued["origin"].max() == time
    return trials, model.chosen_, issued.to_dict("list")


def leaks(frame, row, prepare=lambda frame: frame, **options):
    frame.iloc[[100, 450, row - 1, row], 1] = (
        np.nan
    )  # gaps tempt a filler to look ahead
    frame.iloc[[200, 460, row - 7], 0] = np.nan
    changed, columns = frame.copy(), frame.columns.difference(options.get("known", []))
    later = changed.index > frame.index[row]
    changed.loc[later, columns] = changed.loc[
        later, columns
    ] * -7 + np.random.default_rng(0).normal(0, 500, (later.sum(), 1))
    return decided_by(frame, frame.index[row], prepare, options) != decided_by(
        changed, frame.index[row], prepare, options
    )


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_nothing_leaks(hourly, options):
    assert not leaks(hourly(), 550, **options)


def test_nothing_leaks_from_the_first_row_of_the_test_part(hourly):
    assert not leaks(hourly(), 509)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda frame: (frame - frame.min()) / (frame.max() - frame.min()),
        lambda frame: frame.assign(
            smooth=frame["load"].rolling(5, center=True, min_periods=1).mean()
        ),
        pd.DataFrame.interpolate,
    ],
    ids=["scaled on everything", "centred average", "interpolated"],
)
def test_a_leaky_pipeline_is_caught(hourly, prepare):
    assert leaks(hourly(), 550, prepare)


def test_an_input_that_gives_the_future_away_is_named(hourly):
    frame = hourly().assign(oracle=lambda frame: frame["load"].shift(-2) / 10)
    with pytest.warns(UserWarning, match="'oracle' nearly equals the target 2 step"):
        model = ssa.Forecaster(
            "load", 3, n_trials=1, epochs=1, n_jobs=1, progress=False
        ).fit(frame)
    assert len(model.warnings_) == 1
    assert "'oracle'" in model.verdict()
