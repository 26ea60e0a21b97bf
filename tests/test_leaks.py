"""Change every value after a time in the test part: nothing before it may change."""

import numpy as np
import pandas as pd
import pytest
from simulated import (
    ATTENTION_SPACE,
    TREES,
    TREES_SPACE,
    attention,
    hourly,
    plant,
)

import ssa_lib as ssa

QUICK = {"n_trials": 5, "epochs": 2, "n_jobs": 1, "progress": False}
OPTIONS = [
    {},
    {"network": "cnn-lstm", "optimizer": "issa"},
    {"layers": 2, "loss": "mae", "optimizer": "ssa"},
    {"network": "cnn-lstm", "layers": 2, "recipe": "plain", "optimizer": "woa"},
    {"recipe": "plain", "scaling": "zscore", "collinear": "drop", "optimizer": "pso"},
    {"scaling": "minmax", "collinear": "pca", "optimizer": "tpe"},
    {"known": ["holiday"], "repair_outliers": True, "optimizer": "random"},
    {"optimizer": "nsga2", "inputs": ["temperature"], "space": {"window": 12}},
    {"network": attention, "space": ATTENTION_SPACE, "known": ["holiday"]},
    {"regressor": TREES, "space": TREES_SPACE, "known": ["holiday"]},
    {"regressor": TREES, "space": TREES_SPACE, "horizon": 30},  # beyond one period
]


def trials_of(model):
    trials = model.study_.trials
    return [(each.params, each.values, each.intermediate_values) for each in trials]


def decided_by(frame, time, options):
    model = ssa.Forecaster("load", **QUICK | {"horizon": 3} | options).fit(frame)
    issued = model.backtest_.query("origin <= @time").drop(columns="actual")
    assert issued["origin"].max() == time
    return trials_of(model), model.chosen_, issued.to_dict("list")


def leaks(row, prepare=lambda frame: frame, **options):
    frame = hourly()
    # Gaps tempt a filler to look ahead.
    frame.iloc[[100, 450, row - 1, row], 1] = np.nan
    frame.iloc[[200, 460, row - 7], 0] = np.nan
    time = frame.index[row]
    later = frame.index > time
    columns = frame.columns.difference(options.get("known", []))
    noise = np.random.default_rng(0).normal(0, 500, (later.sum(), 1))
    changed = frame.copy()
    changed.loc[later, columns] = -7 * frame.loc[later, columns] + noise
    before = decided_by(prepare(frame), time, options)
    return before != decided_by(prepare(changed), time, options)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda each: "-".join(each))
def test_nothing_leaks(options):
    assert not leaks(550, **options)


def test_nothing_leaks_from_the_first_row_of_the_test_part():
    assert not leaks(509)


def scaled_on_everything(frame):
    return (frame - frame.min()) / (frame.max() - frame.min())


def with_centred_mean(frame):
    smooth = frame["load"].rolling(5, center=True, min_periods=1).mean()
    return frame.assign(smooth=smooth)


@pytest.mark.parametrize(
    "prepare", [scaled_on_everything, with_centred_mean, pd.DataFrame.interpolate]
)
def test_a_leaky_pipeline_is_caught(prepare):
    assert leaks(550, prepare)


def test_an_input_that_gives_the_future_away_is_named():
    frame = hourly()
    frame["oracle"] = frame["load"].shift(-2) / 10
    with pytest.warns(UserWarning, match="'oracle' nearly equals the target 2 step"):
        model = ssa.Forecaster("load", 3, **QUICK | {"n_trials": 1}).fit(frame)
    assert len(model.warnings_) == 1
    assert "'oracle'" in model.verdict()


@pytest.mark.parametrize(
    "options",
    [
        {"model": "svr"},
        {"model": "bp"},
        {"model": "lstm"},
        {"model": attention, "space": ATTENTION_SPACE},
        {"model": TREES, "space": TREES_SPACE},
    ],
    ids=["svr", "bp", "lstm", "attention", "trees"],
)
def test_nothing_leaks_into_a_sensor(options):
    """The test is rows 150–199. Every later target changes, and inputs from 160."""

    def decided(table):
        settings = QUICK | {"group": "run", "lags": 2} | options
        sensor = ssa.SoftSensor(["titre", "waste"], **settings).fit(table)
        early = sensor.predictions_.loc[lambda rows: rows.index < 160]
        assert len(early) == 20
        return trials_of(sensor), sensor.teams_, early.drop(columns="actual").to_dict()

    changed = plant()
    changed.loc[150:, ["titre", "waste"]] *= -7
    changed.loc[160:, ["age", "feed"]] *= 50
    assert decided(changed) == decided(plant())
