"""`tune` in one process: budgets, failures, repeats, pruning and stored searches."""

import collections
import math
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pytest
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ssa_lib import InputError, plots, tune
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.search import loop
from ssa_lib.search.space import Cube

LINE = {"x": FloatDistribution(0, 1)}
SPACE = {
    "rate": FloatDistribution(1e-4, 1, log=True),
    "units": IntDistribution(8, 128, log=True),
    "kind": CategoricalDistribution(["a", "b", None]),
}


def loss(params):
    return (
        (math.log10(params["rate"]) + 2) ** 2
        + abs(params["units"] - 40) / 40
        + (params["kind"] != "b")
    )


def staged(params):
    for epoch in range(1, 4):
        yield loss(params) + 1 / epoch


def table(study):
    return [
        (trial.params, trial.state, trial.values, trial.intermediate_values)
        for trial in study.trials
    ]


def counted(objective, stop_at=None):
    """The objective, interrupted by Ctrl-C at one call, and its finished calls."""
    calls = []

    def wrapped(params):
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        calls.append(params)
        return objective(params)

    return wrapped, calls


@pytest.mark.parametrize("name", [*OPTIMIZERS, "nsga2"])
def test_budget_is_exact_and_a_resumed_search_is_the_unbroken_one(name, tmp_path):
    whole, calls = counted(staged)
    expected = tune(whole, SPACE, 37, optimizer=name)
    repeats = sum("repeat_of" in trial.user_attrs for trial in expected.trials)
    assert len(expected.trials) == len(calls) + repeats == 37
    before, early = counted(staged, stop_at=14)
    after, late = counted(staged)
    with pytest.warns(UserWarning, match="Interrupted"):
        part = tune(before, SPACE, 37, optimizer=name, storage=tmp_path / "log.db")
    assert part.best_value == min(loss(params) + 1 / 3 for params in early)
    resumed = tune(after, SPACE, 37, optimizer=name, storage=tmp_path / "log.db")
    assert table(resumed) == table(expected)
    assert early + late == calls


def test_integers_are_drawn_evenly():
    cube = Cube({"n": IntDistribution(1, 3)})
    decoded = [cube.decode([unit])["n"] for unit in np.linspace(0, 1, 300)]
    assert collections.Counter(decoded) == {1: 100, 2: 100, 3: 100}
    for name in ("random", "guided"):
        study = tune(lambda params: 0, cube.space, 240, optimizer=name)
        counts = collections.Counter(trial.params["n"] for trial in study.trials)
        assert all(55 < counts[n] < 105 for n in (1, 2, 3))


def test_cube_round_trip():
    stepped = {
        "step": FloatDistribution(0, 1, step=0.25),
        "even": IntDistribution(2, 10, step=2),
    }
    cube = Cube(SPACE | stepped)
    points = np.vstack(
        [np.zeros(5), np.ones(5), np.random.default_rng(0).random((50, 5))]
    )
    np.testing.assert_allclose(
        [cube.encode(cube.decode(point)) for point in points],
        cube.snap(points),
        atol=1e-12,
    )
    assert cube.decode([0.5] * 5) == pytest.approx(
        {"rate": 0.01, "units": 31, "kind": "b", "step": 0.5, "even": 6}
    )


def test_failures_are_recorded_and_drawn():
    results = iter([lambda: math.nan, lambda: 0.5, lambda: 1 / 0, lambda: 0.2])
    study = tune(lambda params: next(results)(), LINE, 4)
    causes = [
        trial.user_attrs["cause"]
        for trial in study.trials
        if trial.state.name == "FAIL"
    ]
    assert study.best_value == 0.2 and len(causes) == 2
    assert "nan" in causes[0] and causes[1] == "ZeroDivisionError: division by zero"
    lines = {line.get_label(): line for line in plots.search_progress(study).lines}
    plt.close()
    np.testing.assert_array_equal(
        lines["best so far"].get_ydata(), [math.nan, 0.5, 0.5, 0.2]
    )
    assert list(lines["failed"].get_xdata()) == [0, 2]


def test_all_failing_gives_the_first_cause():
    with pytest.raises(RuntimeError, match="None of 14 trials.*KeyError: 'y'"):
        tune(lambda params: params["y"], LINE, 14)


def test_guided_leaves_a_failing_region_and_solves_a_mixed_noisy_space():
    rng = np.random.default_rng(0)
    study = tune(
        lambda p: math.nan if p["rate"] > 0.1 else loss(p) + 0.02 * rng.normal(),
        SPACE,
        40,
    )
    assert loss(study.best_params) < 0.15
    assert sum(trial.state.name == "FAIL" for trial in study.trials[12:]) <= 3


def test_repeats_are_copied_and_guided_has_none_until_the_space_is_used_up():
    objective, calls = counted(lambda params: params["a"] + params["b"])
    study = tune(
        objective, {"a": IntDistribution(1, 5), "b": IntDistribution(1, 5)}, 30
    )
    assert len(calls) == 25
    assert not any("repeat_of" in trial.user_attrs for trial in study.trials[10:25])
    repeat = study.trials[-1]
    assert repeat.value == study.trials[repeat.user_attrs["repeat_of"]].value


def test_pruning_stops_poor_trials():
    study = tune(staged, SPACE, 30, optimizer="random")
    pruned = [trial for trial in study.trials if trial.state.name == "PRUNED"]
    assert len(pruned) > 5 and min(trial.number for trial in pruned) >= 4
    assert study.best_params == tune(loss, SPACE, 30, optimizer="random").best_params


def test_first_configurations_notes_and_two_objectives(tmp_path):
    def objective(params):
        return {
            "value": [params["x"], 1 - params["x"]],
            "sizes": np.arange(2),
            "other": range(2),
        }

    study = tune(
        objective,
        LINE,
        6,
        optimizer="nsga2",
        n_objectives=2,
        first=[{"x": 0.25}],
        storage=tmp_path / "a.db",
    )
    assert study.trials[0].values == [0.25, 0.75]
    assert study.trials[0].user_attrs.items() >= {"other": "range(0, 2)"}.items()
    assert study.trials[0].user_attrs["sizes"] == [0, 1]


def test_timeout_starts_no_trial_after_the_deadline(monkeypatch):
    objective, calls = counted(lambda params: params["x"])
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: len(calls)))
    assert len(tune(objective, LINE, timeout=5.5).trials) == len(calls) == 6


def test_a_log_of_another_search_is_refused(tmp_path):
    rows = np.arange(5.0)
    path = tmp_path / "log.db"

    def objective(params):
        return params["x"] * rows.sum()

    tune(objective, LINE, 2, storage=path)
    with pytest.raises(
        InputError, match="parameter 'x' was .*high=1.0.* now .*high=2.0"
    ):
        tune(objective, {"x": FloatDistribution(0, 2)}, 4, storage=path)
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        tune(objective, LINE, 4, storage=path, seed=1)
    rows[0] = 9
    with pytest.raises(InputError, match="data 'rows' was"):
        tune(objective, LINE, 4, storage=path)
    path.write_text("time,load\n" * 50)
    with pytest.raises(InputError, match="not a search log"):
        tune(objective, LINE, 4, storage=path)


@pytest.mark.parametrize(
    "name",
    ["a?b%20.db", "a%20b.db", "5% #1.db", "{run}.db", "麻雀 é/ü.db", "C:\\logs\\a.db"],
)
@pytest.mark.parametrize("kind", [str, Path])
def test_any_file_name_is_taken_as_it_is(name, kind, tmp_path, monkeypatch):
    if os.name == "nt" and set(name) & set("?:"):
        pytest.skip("not a relative file name on Windows")
    monkeypatch.chdir(tmp_path)
    objective, calls = counted(lambda params: params["x"])
    tune(objective, LINE, 2, storage=kind(name))
    tune(objective, LINE, 3, storage=kind(name))
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files == [tmp_path / name]
    assert len(calls) == 3


def test_a_url_names_the_same_log_as_its_file(tmp_path):
    objective, calls = counted(lambda params: params["x"])
    tune(objective, LINE, 2, storage=f"sqlite:///{tmp_path / 'log.db'}")
    tune(objective, LINE, 3, storage=tmp_path / "log.db")
    assert len(calls) == 3


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
@pytest.mark.parametrize("name", ["guided", "ssa", "tpe", "nsga2"])
@pytest.mark.parametrize(
    "choices", [[(4, 2), (8, 4), (8,)], list(np.arange(3)), [None, {0: 1}, [2, (3,)]]]
)
def test_choices_that_json_would_change_are_stored_and_resumed(name, choices, tmp_path):
    def score(params):
        assert repr(params["choice"]) in map(repr, choices)
        return params["x"] + choices.index(params["choice"])

    space = LINE | {"choice": CategoricalDistribution(choices)}
    settings = {"optimizer": name, "first": [{"choice": choices[1]}]}
    expected = tune(score, space, 30, **settings)
    settings["storage"] = tmp_path / "log.db"
    with pytest.warns(UserWarning, match="Interrupted"):
        tune(counted(score, stop_at=13)[0], space, 30, **settings)
    resumed = tune(score, space, 30, **settings)
    assert repr(table(resumed)) == repr(table(expected))
    assert resumed.trials[0].params["choice"] == choices[1]
    assert all(trial.value == score(trial.params) for trial in resumed.trials)


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
@pytest.mark.parametrize("choices", [[abs, len], [(1, 2), [1, 2]]])
def test_choices_that_cannot_be_stored_are_refused_at_once(choices, tmp_path):
    objective, calls = counted(lambda params: 0)
    space = {"choice": CategoricalDistribution(choices)}
    with pytest.raises(InputError, match=r"space\['choice'\] has"):
        tune(objective, space, 4, storage=tmp_path / "log.db")
    assert not calls
    assert not list(tmp_path.iterdir())


def test_stored_format_1_log_resumes(tmp_path):
    """The log has 6 finished trials of `staged`, and 2 that were running."""
    path = shutil.copy(Path(__file__).parent / "stored" / "search-log-1.db", tmp_path)
    stored = optuna.load_study(study_name=None, storage=f"sqlite:///{path}")
    old = table(stored)
    objective, calls = counted(staged)
    study = tune(objective, SPACE, 12, storage=path)
    assert table(study)[:6] == old[:6]
    assert calls[:2] == [row[0] for row in old[6:]]
    assert len(calls) == 6
    stored.set_user_attr("ssa_lib", {"format": 99})
    with pytest.raises(InputError, match="upgrade"):
        tune(objective, SPACE, 12, storage=path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"space": {"x": (0, 1)}}, "not an Optuna distribution"),
        ({"space": {}}, "space="),
        ({"objective": 3}, "objective=3"),
        ({"n_trials": 0}, "n_trials=0"),
        ({"timeout": "1h"}, "timeout="),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"optimizer": "sparrow"}, "choose from"),
        ({"n_objectives": 2}, "nsga2"),
        ({"n_trails": 5}, "no option 'n_trails'"),
        ({"optimizer": "tpe", "n_birds": 5}, "n_birds"),
        ({"first": [{"y": 1}]}, "not a configuration"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        tune(**{"objective": loss, "space": LINE} | arguments)
