"""A sensor neither learns nor scores the rows of a simulated plant's shutdowns."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulated import delayed_plant

import ssa_lib as ssa
from ssa_lib.sensors.shutdowns import shut_down

TABLE = delayed_plant() + 10
STOPPED = np.isin(np.arange(len(TABLE)) // 50, [2, 7, 8, 14])  # the last is tested
PLANT = ["feed", "heat", "twin", "y"]  # "idle" goes on, as the weather does
NEAR_ZERO = np.random.default_rng(1).normal(0, 0.03, (STOPPED.sum(), len(PLANT)))


def stopped_at(values, table=TABLE, rows=STOPPED, columns=PLANT):
    table = table.copy()
    table.loc[rows, columns] = values
    return table


def fitted(table):
    return ssa.SoftSensor("y", "pls", n_jobs=1, progress=False).fit(table)


def found(table, batch_rows=None):
    batches = np.arange(len(table)) // (batch_rows or len(table))
    return shut_down(table.drop(columns="y"), table[["y"]].to_numpy(), batches)


SHUTDOWNS = {
    "zero": stopped_at(0),
    "near zero": stopped_at(NEAR_ZERO),
    "frozen": stopped_at(np.nan).ffill(),
    "no laboratory values": stopped_at([0, 0, 0, np.nan]),
}


@pytest.mark.parametrize("name", SHUTDOWNS)
def test_a_sensor_is_the_same_as_without_its_shutdowns(name):
    sensor = fitted(SHUTDOWNS[name])
    without = fitted(TABLE[~STOPPED])
    assert ((sensor.parts_ == "shutdown") == STOPPED).all()
    assert "200 rows of shutdowns" in sensor.verdict()
    assert "shutdown" not in without.verdict()
    assert_frame_equal(sensor.predictions_[["tuned"]], without.predictions_[["tuned"]])

    later = SHUTDOWNS[name].shift(len(TABLE), freq="h")
    estimates = sensor.predict(later)
    assert_frame_equal(estimates[~STOPPED], without.predict(later)[~STOPPED])
    assert (estimates["flag"][STOPPED] != "").mean() > 0.85


@pytest.mark.parametrize("name", ["zero", "near zero"])
def test_a_plant_that_is_off_gets_the_value_that_it_had_then(name, tmp_path):
    fitted(SHUTDOWNS[name]).save(tmp_path / "model")
    later = SHUTDOWNS[name].shift(len(TABLE), freq="h")
    estimates = ssa.load(tmp_path / "model").predict(later)
    assert ((estimates["flag"] == "shutdown") == STOPPED).all()
    off = estimates[STOPPED]
    assert off[["y", "y_lower", "y_upper"]].abs().max().max() < 0.1
    assert later["y"][STOPPED].between(off["y_lower"], off["y_upper"]).mean() > 0.85


def test_knowing_only_on_from_off_is_worth_nothing():
    chance = np.random.default_rng(2).normal(10, 1, len(TABLE))
    sensor = fitted(stopped_at(0, TABLE.assign(y=chance)))
    assert sensor.scores_["r2"].max() < 0.2


def test_a_shutdown_in_use_does_not_move_the_bias():
    table = SHUTDOWNS["near zero"]
    sensor = fitted(table.iloc[:600]).update(table.iloc[600:])
    assert sensor.drift().index.equals(table.index[600:][~STOPPED[600:]])


@pytest.mark.parametrize("columns", [["y"], PLANT[:3], ["feed", "heat", "y"]])
def test_a_shutdown_needs_the_target_and_most_inputs(columns):
    assert not found(stopped_at(0, columns=columns)).any()


@pytest.mark.parametrize(("n_rows", "n_found"), [(5, 0), (6, 6)])
def test_a_shutdown_is_long(n_rows, n_found):
    assert found(stopped_at(0, rows=TABLE.index[:n_rows])).sum() == n_found


def test_an_idle_phase_of_a_batch_is_no_shutdown():
    table = stopped_at(0, rows=np.arange(len(TABLE)) % 40 < 10)
    assert not found(table, batch_rows=40).any()
    assert (found(SHUTDOWNS["zero"], batch_rows=40) == STOPPED).all()


def test_set_points_do_not_make_a_shutdown():
    steps = np.arange(len(TABLE)) // 40
    set_points = pd.DataFrame({k: steps % k for k in range(2, 9)}, TABLE.index)
    assert not found(stopped_at(0, columns=["y"]).join(set_points)).any()


def test_coarse_instruments_do_not_make_a_shutdown():
    moves = np.random.default_rng(3).choice([0, 1], (3000, 6), p=[0.7, 0.3])
    table = pd.DataFrame(1000 + moves.cumsum(axis=0), columns=[*"abcde", "y"])
    assert not found(table).any()


def test_too_few_running_rows_are_refused():
    with pytest.raises(ssa.InputError, match=r"25 row.* outside shutdowns"):
        fitted(stopped_at(0, rows=TABLE.index[25:]).iloc[:60])
