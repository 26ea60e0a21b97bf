"""A settings front stays where the data are, and meets its constraints."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from simulated import plant
from sklearn.linear_model import LinearRegression

import ssa_lib as ssa
from ssa_lib.sensors.trade_offs import Plant

TABLE = plant()
QUIET = {"n_jobs": 1, "progress": False}
TAGS = list("abcdef")


@pytest.fixture(scope="module", params=["svr", "bp"])
def fitted(request):
    targets = ["titre", "waste"]
    sensor = ssa.SoftSensor(targets, request.param, group="run", n_trials=16, **QUIET)
    return sensor.fit(TABLE)


def test_settings_front_finds_the_trade_off(fitted):
    front = fitted.settings_front(
        TABLE, "titre", "waste", vary=["feed", "line"], n_trials=100
    )
    assert len(front) > 2
    assert front["age"].eq(6).all()
    assert (fitted.predict(front)["flag"] == "").all()
    best = front.loc[front["titre"].idxmax()]
    assert best["line"] == "east" and best["feed"] == pytest.approx(np.pi / 4, abs=0.25)


def test_a_sensor_takes_constraints(fitted):
    constraints = {"Waste": (None, 30), "line": "west", "age": 4.2}
    front = fitted.settings_front(TABLE, "titre", constraints=constraints, n_trials=20)
    assert front[["line", "age"]].to_numpy().tolist() == [["west", 4.2]]
    assert 0 < front["waste"].item() <= 30


def test_a_settings_front_stays_among_the_combinations_seen():
    rng = np.random.default_rng(0)
    fuel = rng.uniform(1, 2, 200)
    air = fuel + rng.normal(0, 0.02, 200)
    table = pd.DataFrame({"fuel": fuel, "air": air, "y": 1 + fuel - air})
    sensor = ssa.SoftSensor("y", LinearRegression(), n_trials=1, **QUIET).fit(table)
    front = sensor.settings_front(table, "fuel", "y", n_trials=60)
    assert front["y"].min() > 0.8
    assert front["fuel"].max() > 1.95
    with pytest.raises(ssa.InputError, match="No setting of"):
        sensor.settings_front(table.assign(air=air + 5), "y", n_trials=9)


def exact(rows):
    """A sensor that is never wrong, and flags nothing."""
    gain = rows["a"] + rows["gear"] + (rows["line"] == "east")
    return pd.DataFrame({"gain": gain, "cost": rows["b"], "low": 0, "flag": ""})


def works():
    """Six tags that follow one load. The east line runs only at a low load."""
    rng = np.random.default_rng(0)
    load = rng.uniform(0, 10, (400, 1))
    table = pd.DataFrame(load + rng.normal(0, 0.3, (400, 6)), columns=TAGS)
    table["gear"] = rng.choice([1, 2], 400)
    table["line"] = np.where(load[:, 0] < 3, "east", "west")
    return table


WORKS = works()


def front_of(constraints=None, vary=WORKS.columns, table=WORKS, predict=exact, n=60):
    sensor = Plant(predict, list(WORKS), ["gain", "cost"], seed=0, progress=False)
    return sensor.front(table, ["gain"], ["cost"], [*vary], constraints or {}, n, None)


@pytest.mark.parametrize("scale", [np.std, np.ptp])
@pytest.mark.parametrize("vary", [WORKS.columns, ["a", "b"]])
@pytest.mark.parametrize("constraints", [{}, {"c": 7}, {"b": (2, 2.1)}])
def test_each_setting_is_as_near_as_real_rows_are(constraints, vary, scale):
    front = front_of(constraints, vary)
    numbers = [*TAGS, "gear"]
    spread = scale(WORKS[numbers].to_numpy(), axis=0)
    real = WORKS[numbers] / spread
    usual = np.quantile(np.sort(cdist(real, real))[:, 1], 0.99)
    distances = cdist(front[numbers] / spread, real)
    distances[front[["line"]].to_numpy() != WORKS["line"].to_numpy()] = np.inf
    assert distances.min(axis=1).max() <= usual
    assert set(front["gear"]) <= {1, 2}


def test_the_search_improves_on_real_rows_and_none_beats_it():
    front = front_of(n=150)
    real = exact(WORKS)
    for gain, cost in zip(real["gain"], real["cost"], strict=True):
        assert ((front["gain"] >= gain) & (front["cost"] <= cost)).any()
    assert (~front["a"].isin(WORKS["a"])).sum() > 5


def test_constraints_are_met_and_used_to_the_full():
    front = front_of({"gain": (None, 9), "b": (4, None), "gear": 1, "line": "west"})
    assert 8.8 < front["gain"].max() <= 9
    assert front["b"].min() == 4
    assert front["gear"].eq(1).all()
    assert front["line"].eq("west").all()


def test_held_inputs_come_from_the_most_central_row_that_meets_the_constraints():
    front = front_of({"gain": (10, None)}, vary=["a", "b", "gear", "line"])
    held = WORKS[TAGS[2:]]
    offsets = ((held - held.median()) / held.std()) ** 2
    central = offsets.sum(axis=1)[exact(WORKS)["gain"] >= 10].idxmin()
    assert (front[held.columns] == held.loc[central]).all(axis=None)


def test_no_target_is_promised_beyond_the_range_seen():
    table = WORKS.assign(gain=exact(WORKS)["gain"].clip(4, 8))
    gain = front_of(table=table)["gain"]
    assert 4 <= gain.min() < 4.5
    assert 7.5 < gain.max() <= 8


def test_flagged_settings_are_left_out():
    def wary(rows):
        return exact(rows).assign(flag=np.where(rows["a"] > 7, "doubtful", ""))

    assert 6.5 < front_of(predict=wary)["a"].max() <= 7


def test_a_text_cell_spoils_one_row():
    table = WORKS.astype({"a": object})
    table.loc[0, "a"] = "Bad Input"
    assert front_of(table=table, n=20).equals(front_of(table=WORKS[1:], n=20))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"a": 1, "b": 9}, "lies near a row"),
        ({"a": 9, "line": "east"}, "lies near a row"),
        ({"gear": 1.01}, "lies near a row"),
        ({"gain": (11, None), "cost": (None, 1)}, "widen any constraints"),
        ({"gain": (99, None)}, "the table has only"),
        ({"gain": 5}, "give it a range"),
        ({"a": (2, 1)}, "is not allowed"),
        ({"a": "high"}, "is not allowed"),
        ({"a": np.nan}, "is not allowed"),
        ({"line": "north"}, "not one of its categories"),
        ({"speed": 1}, "no target or input 'speed'"),
        ([("a", 1)], "give a dict"),
    ],
)
def test_bad_constraints_are_refused(constraints, message):
    with pytest.raises(ssa.InputError, match=message):
        front_of(constraints, table=WORKS.join(exact(WORKS)))


def test_an_input_with_few_values_takes_that_of_a_real_row():
    table = WORKS.assign(gear=np.where(WORKS["line"] == "east", 1, 2))
    front = front_of(table=table, n=150)
    pairs = set(zip(front["line"], front["gear"], strict=True))
    assert pairs == {("east", 1), ("west", 2)}
