"""The default sensor: its memory, its blend, and what it does with gaps."""

from copy import deepcopy

import numpy as np
import optuna
import pandas as pd
import pytest
from simulated import delayed_plant, plant

import ssa_lib as ssa
from ssa_lib.sensors.blend_task import finalists
from ssa_lib.sensors.filling import Filler
from ssa_lib.sensors.held import counted_once
from ssa_lib.sensors.memory import Memory
from ssa_lib.sensors.recall import ABSENT

QUICK = {"n_trials": 11, "n_jobs": 1, "progress": False}
TABLE = delayed_plant()
KNOWN = 500
NOISE = 0.1
RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def fitted():
    return ssa.SoftSensor("y", **QUICK).fit(TABLE.iloc[:KNOWN])


@pytest.fixture
def sensor(fitted):
    return deepcopy(fitted)


def widths(result):
    return result["y_upper"] - result["y_lower"]


def test_the_search_finds_the_delay(sensor):
    later = TABLE.iloc[KNOWN:]
    assert ssa.score(later["y"], sensor.predict(later)["y"])["rmse"] < 2 * NOISE
    rmse = sensor.scores_.set_index("model")["rmse"]
    assert rmse["dynamic PLS"] < 2 * NOISE < 0.5 * rmse["PLS"]
    assert "dynamic PLS" in sensor.verdict()


def test_importance_names_each_input_and_its_delay(sensor):
    found = sensor.importance().set_index("input")
    assert found.index[0] == "feed"
    assert found["delay"]["feed"] == 5
    assert found["importance"]["feed"] == pytest.approx(2**0.5, rel=0.25)
    assert found["importance"]["idle"] < NOISE
    assert found["delay"]["heat"] == 0
    by_delay = sensor.importance("delay").query("input == 'feed'").set_index("delay")
    assert by_delay["importance"].drop(5).max() < NOISE
    ax = ssa.plots.importance(sensor)
    assert ax.get_yticklabels()[-1].get_text() == "feed"
    assert ax.texts[-1].get_text() == "5 rows ago"


def test_the_delay_of_a_slow_effect_is_its_middle():
    slow = TABLE["feed"].rolling(11, min_periods=1).sum().shift(5, fill_value=0)
    table = TABLE.assign(y=slow + 1.3 * TABLE["feed"])
    sensor = ssa.SoftSensor("y", "pls", lags=16, **QUICK).fit(table)
    assert sensor.importance()["delay"][0] == pytest.approx(9, abs=1)


def test_a_total_has_no_delay():
    table = plant().drop(columns=["titre", "waste"])
    table["y"] = table.groupby("run")["feed"].cumsum()
    sensor = ssa.SoftSensor("y", "pls", group="run", lags=2, **QUICK).fit(table)
    assert sensor.importance()[["input", "delay"]].iloc[0].tolist() == ["feed", np.inf]


def test_row_by_row_equals_the_whole_file_with_gaps_too(sensor):
    later = TABLE.iloc[KNOWN : KNOWN + 40].drop(TABLE.index[KNOWN + 9])
    later.loc[later.index[20:23], "heat"] = np.nan
    whole = deepcopy(sensor).predict(later)
    rows = [sensor.predict(later.iloc[[row]]) for row in range(len(later))]
    pd.testing.assert_frame_equal(pd.concat(rows), whole, rtol=1e-8)


def test_the_last_row_alone_is_flagged_and_widened(sensor):
    alone = sensor.predict(TABLE.tail(1))
    in_file = sensor.predict(TABLE).tail(1)
    assert (alone["flag"].item(), in_file["flag"].item()) == (ABSENT, "")
    assert widths(alone).item() > 4 * widths(in_file).item()


def test_a_missing_input_is_inferred_from_its_twin(sensor):
    later = TABLE.iloc[KNOWN:].copy()
    later.loc[later.index[::2], "heat"] = np.nan
    result = sensor.predict(later).iloc[::2]
    assert result["flag"].str.startswith("missing: heat").all()
    assert ssa.score(later["y"].iloc[::2], result["y"])["rmse"] < 2.5 * NOISE


def test_the_interval_of_a_lost_input_still_holds(sensor):
    later = TABLE.iloc[KNOWN:]
    result = sensor.predict(later.assign(feed=np.nan))
    held = later["y"].between(result["y_lower"], result["y_upper"])
    assert 0.8 < held.mean() < 0.98


def test_text_spoils_one_row_of_a_fit():
    table = TABLE.iloc[:200].astype(object)
    table.iloc[7, table.columns.get_loc("heat")] = "Bad Input"
    table.iloc[9, table.columns.get_loc("y")] = "I/O Timeout"
    sensor = ssa.SoftSensor("y", "pls", **QUICK).fit(table)
    assert sensor.left_out_ == {}
    assert np.flatnonzero(sensor.parts_ == "not used").tolist() == [9]


def test_memory_that_does_not_pay_is_not_kept():
    table = TABLE.assign(y=TABLE["heat"] + RNG.normal(0, NOISE, len(TABLE)))
    sensor = ssa.SoftSensor("y", **QUICK).fit(table.iloc[:KNOWN])
    assert {member["memory"] for member in sensor.teams_[0]} == {"none"}
    assert ABSENT not in sensor.predict(table.tail(1))["flag"].item()


def test_the_search_finds_a_sum_since_the_batch_began():
    table = plant(12)
    table["titre"] = table.groupby("run")["feed"].cumsum()
    settings = QUICK | {"group": "run", "inputs": ["feed", "age"], "n_trials": 6}
    rmse = ssa.SoftSensor("titre", **settings).fit(table).scores_["rmse"]
    assert rmse[0] < 0.2 * rmse[1:].min()


def test_the_blend_is_the_weighted_mean_of_its_team():
    table = plant()
    settings = QUICK | {"group": "run", "inputs": ["age", "feed", "line"], "lags": 0}
    blended = ssa.SoftSensor("titre", **settings).fit(table)
    members = blended.finalists_.query("share > 0")
    assert len(members) > 1
    assert members["share"].sum() == pytest.approx(1)
    expected = 0
    for number, share in members["share"].items():
        space = blended.study_.trials[number].params
        alone = ssa.SoftSensor("titre", space=space, **settings).fit(table)
        expected += share * alone.predict(table)["titre"]
    np.testing.assert_allclose(blended.predict(table)["titre"], expected, atol=1e-8)
    winner = ssa.SoftSensor("titre", blend=False, **settings).fit(table)
    assert [member["share"] for member in winner.teams_[0]] == [1]


def test_a_curve_in_a_spectrum_is_found_beside_a_good_line():
    meats = ssa.load_dataset("meats").drop(columns=["water", "protein"])
    sensor = ssa.SoftSensor("fat", shuffle=True, **QUICK | {"n_trials": 14}).fit(meats)
    rmse = sensor.scores_.set_index("model")["rmse"]
    assert rmse["tuned"] < 0.6 * rmse["PLS"]


def test_an_unseen_label_counts_as_missing():
    table = plant().drop(columns=["run", "waste"])
    space = {"whitening": 1.0, "C": 100.0, "gamma": 0.3, "regimes": 1}
    sensor = ssa.SoftSensor("titre", "svr", space=space, **QUICK).fit(table)
    rows = table.iloc[[9] * 4].assign(line=["east", "west", None, "Bad Input"])
    result = sensor.predict(rows.reset_index(drop=True))
    east, west, blank, unseen = result["titre"]
    assert unseen == pytest.approx(blank)
    assert west - 0.3 < blank < east + 0.3
    assert widths(result.rename(columns=lambda name: name.replace("titre", "y")))[2] < 4


def test_each_target_has_its_best_trial_among_the_finalists():
    study = optuna.create_study()
    space = {"family": optuna.distributions.CategoricalDistribution(["linear"])}
    for errors in [(0.5, 0.5), (0.1, 1.0), (0.6, 0.6)]:
        notes = {"errors": errors}
        params = {"family": "linear"}
        trial = optuna.create_trial(
            value=sum(errors), params=params, distributions=space, user_attrs=notes
        )
        study.add_trial(trial)
    assert [trial.number for trial in finalists(study)] == [0, 1]


def pls(table):
    return ssa.SoftSensor("y", "pls", lags=5, **QUICK).fit(table)


@pytest.mark.parametrize("row", [100, KNOWN - 10])
def test_a_mistyped_value_is_named_and_not_learnt(row):
    table = TABLE.iloc[:KNOWN].copy()
    table.loc[table.index[row], "y"] = 250
    with pytest.warns(UserWarning, match=f"250 at row {table.index[row]}"):
        sensor = pls(table)
    later = TABLE.iloc[KNOWN:]
    assert ssa.score(later["y"], sensor.predict(later)["y"])["rmse"] < 1.2 * NOISE


def test_a_word_in_most_rows_is_a_blank():
    table = TABLE.iloc[:KNOWN].assign(y=TABLE["y"].iloc[::4])
    words = table.astype({"y": object}).fillna("No Data")
    pd.testing.assert_frame_equal(pls(words).scores_, pls(table).scores_)


def test_an_input_may_start_late_and_one_that_is_left_out_is_named():
    table = TABLE.iloc[:KNOWN].assign(idle=TABLE["idle"].iloc[::5])
    table.loc[table.index[: KNOWN // 2], "feed"] = np.nan
    sensor = pls(table)
    assert "feed" in sensor.inputs_
    assert "Left out: 'idle' (missing in 80% of rows)." in sensor.verdict()


def test_a_code_in_the_training_rows_does_not_stretch_their_range():
    table = TABLE.copy()
    table.loc[table.index[[50, KNOWN]], "heat"] = -9999
    flags = pls(table.iloc[:KNOWN]).predict(table.iloc[[KNOWN]])["flag"]
    assert flags.item() == "outside the training range: heat"


def test_a_clipped_line_stays_at_the_edge_of_what_it_saw():
    table = TABLE[["heat"]].assign(y=TABLE["heat"])
    beyond = pd.DataFrame({"heat": [table["heat"].max() + 1]})
    for clipped, rise in [(True, 0), (False, 1)]:
        space = {"family": "linear", "penalty": 1e-6, "clipped": clipped}
        sensor = ssa.SoftSensor("y", space=space, lags=0, **QUICK | {"n_trials": 1})
        result = sensor.fit(table).predict(beyond)
        assert result["y"].item() == pytest.approx(table["y"].max() + rise, abs=0.01)
        if not clipped:  # all that it extrapolates is in doubt
            assert widths(result).item() == pytest.approx(2 * 1.645, abs=0.05)


def test_blocks_are_means_of_the_rows_that_are_there():
    steps = np.array([0, 1, 2, 3, 5, 6, 7, 8])  # step 4 is absent
    memory = Memory([0, 1, 4, 8], totals=False)
    blocks = memory.recall(steps, 10.0 * steps[:, None], np.array([7, 4]))[:, :, 0]
    np.testing.assert_allclose(blocks, [[80, 70, 55, 15], [50, np.nan, 20, np.nan]])


def test_each_kind_of_memory_weighs_the_blocks():
    memory = Memory([0, 1, 2, 3, 4, 8], totals=True)

    def columns(kind, reach, totals=False):
        return memory.weights({"memory": kind, "reach": reach, "totals": totals}).T

    assert columns("none", 8, totals=True).argmax(axis=1).tolist() == [0, 6]
    assert columns("lags", 2).argmax(axis=1).tolist() == [0, 1, 2]
    assert columns("blocks", 4)[-1].tolist() == [0, 0, 0, 0.5, 0.5, 0, 0]
    slowest = columns("exponential", 4)[-1]
    assert slowest[2] == pytest.approx(slowest[0] / 2)
    short = {"memory": "lags", "reach": 2, "totals": False}
    assert memory.enough_for([short]) == Memory([0, 1, 2])


def test_a_gap_takes_its_conditional_mean_and_spread():
    x = RNG.multivariate_normal([1, 10], [[1, 1.6], [1.6, 4]], 4000)
    filler = Filler.fit(x)
    row = np.array([[2.0, np.nan]])
    assert filler.fill(row)[0] == pytest.approx([2, 11.6], abs=0.1)
    spread = np.sqrt(np.mean((filler.draws(row) - filler.fill(row)) ** 2, axis=0))
    assert spread[0] == pytest.approx([0, 1.2], abs=0.1)


@pytest.mark.parametrize(
    ("values", "batches", "n_counted"),
    [
        (np.repeat(np.arange(10.0), 6), 1, 10),
        (np.repeat(np.arange(10.0), 6), 10, 60),  # one value for each batch
        (np.tile([0.0, 0, 0, 0, 1, 2], 10), 1, 60),  # it rests at zero
        (np.arange(60.0), 1, 60),
    ],
)
def test_a_held_value_counts_once(values, batches, n_counted):
    counted = counted_once(values, np.repeat(range(batches), 60 // batches))
    assert np.isfinite(counted).sum() == n_counted
    assert counted[0] == values[0]


def test_a_fit_counts_held_values_once():
    sampled = TABLE["y"].iloc[::8].reindex(TABLE.index)
    scores = [
        ssa.SoftSensor("y", "pls", **QUICK).fit(TABLE.assign(y=y)).scores_
        for y in (sampled, sampled.ffill())
    ]
    pd.testing.assert_frame_equal(*scores)
