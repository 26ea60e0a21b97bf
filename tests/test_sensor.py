"""`SoftSensor` as a user meets it."""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution
from simulated import plant

import ssa_lib as ssa
from ssa_lib.reports import write_report

TABLE = plant()


def sensor(model="svr", **options):
    usual = {
        "target": ["titre", "waste"],
        "group": "run",
        "n_trials": 6,
        "n_jobs": 1,
        "progress": False,
    }
    return ssa.SoftSensor(model=model, **usual | options)


@pytest.fixture(scope="module", params=[None, "svr", "bp"])
def fitted(request):
    return sensor(request.param, n_trials=16).fit(TABLE)


@pytest.mark.parametrize(("model", "n_trials"), [(None, 60), ("svr", 60), ("bp", 16)])
def test_beats_the_baselines_on_a_curved_plant(model, n_trials):
    fitted = sensor(model, n_trials=n_trials).fit(TABLE)
    rmse = fitted.scores_.pivot(index="model", columns="target", values="rmse")
    baselines = {"PLS", "dynamic PLS", "default SVR", "mean trajectory"}
    assert set(rmse.index) == {"tuned", *baselines}
    assert (rmse.loc["tuned"] < 0.8 * rmse.drop("tuned").min()).all()


def test_the_baselines_do_not_depend_on_the_model(fitted):
    other = sensor("pls", lags=3, seed=1).fit(TABLE)
    pd.testing.assert_frame_equal(
        other.scores_.query("model != 'tuned'"),
        fitted.scores_.query("model != 'tuned'"),
    )


@pytest.mark.parametrize("model", ["svr", "bp"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_no_batch_is_on_both_sides(model, shuffle):
    table = TABLE.sample(frac=1, random_state=0)  # batches interleaved
    problem = sensor(model, shuffle=shuffle).check(table)
    for train, held in problem.folds:
        parts = [
            set(table["run"].iloc[rows]) for rows in (train, held, problem.plant.test)
        ]
        assert all(parts) and sum(map(len, parts)) == len(set.union(*parts)) == 8


@pytest.mark.parametrize("model", ["svr", "bp"])
def test_rows_split_in_order_unless_shuffled(model):
    problem = sensor(model, group=None).check(TABLE)
    assert all(
        train.max() < held.min() and held.max() < problem.plant.test.min()
        for train, held in problem.folds
    )
    assert problem.plant.test.tolist() == list(range(170, 200))
    assert sensor(model, group=None, shuffle=True).check(TABLE).plant.test.min() < 100


def test_the_test_part_steers_nothing_but_is_in_the_final_model(fitted):
    changed, late = TABLE.copy(), fitted.parts_ == "test"
    changed.loc[late, ["titre", "waste"]] += 5
    other = sensor(fitted.model, n_trials=16).fit(changed)
    assert other.teams_ == fitted.teams_ and other.predictions_["tuned"].equals(
        fitted.predictions_["tuned"]
    )
    changed.loc[late, "age"] += 20
    moved = sensor(fitted.model, n_trials=1).fit(changed)
    assert moved.study_.best_value == fitted.study_.trials[0].value
    refitted = ssa.score(
        changed.loc[late, "titre"], moved.predict(changed[late])["titre"]
    )
    assert refitted["rmse"] < 0.5 * moved.scores_["rmse"][0]


def test_row_by_row_equals_the_whole_file(fitted):
    rows = TABLE.iloc[::10]
    one_by_one = pd.concat(fitted.predict(rows.iloc[[i]]) for i in range(len(rows)))
    pd.testing.assert_frame_equal(
        one_by_one, fitted.predict(TABLE).iloc[::10], rtol=1e-8
    )


def test_columns_are_matched_by_name(fitted):
    rows = (
        TABLE[["line", "feed", "age"]].rename(columns={"feed": " FEED"}).assign(extra=1)
    )
    pd.testing.assert_frame_equal(fitted.predict(rows), fitted.predict(TABLE))
    with pytest.raises(ssa.InputError, match="no column 'feed'"):
        fitted.predict(TABLE.drop(columns="feed"))


def test_flags(fitted):
    result = fitted.predict(
        pd.DataFrame(
            {"age": 3, "feed": [1, 9, None, 1], "line": ["east"] * 3 + ["north"]}
        )
    )
    outside = "outside the training range: "
    assert result["flag"].tolist() == [
        "",
        outside + "feed",
        "missing: feed",
        outside + "line",
    ]
    assert result["titre"].notna().all()


def test_lags_never_look_ahead():
    model = sensor(lags=2, n_trials=1).fit(TABLE)
    as_they_come = pd.concat(
        model.predict(TABLE.iloc[25:end]).tail(1) for end in range(26, 32)
    )
    pd.testing.assert_frame_equal(
        as_they_come, model.predict(TABLE).iloc[25:31], rtol=1e-8
    )


@pytest.mark.parametrize("model", ["svr", "bp"])
def test_sparse_lab_values_and_gaps(model):
    table = TABLE.assign(
        titre=TABLE["titre"].iloc[::3],
        waste=TABLE["waste"].iloc[1::3],
        rare=TABLE["feed"].iloc[::9],
    )
    table.loc[198, "age"] = np.nan
    result = sensor(model, n_trials=2).fit(table)
    assert result.left_out_ == {"rare": "missing in 89% of rows"}
    counts = result.scores_.groupby("target")["rows"].max()
    assert counts.to_dict() == table.iloc[150:][["titre", "waste"]].count().to_dict()
    assert result.scores_["rmse"].notna().all()


@pytest.mark.parametrize("by", ["batch", "regime", "segment"])
def test_breakdowns_add_up(fitted, by):
    parts = fitted.errors(by).query("model == 'tuned' and target == 'waste'")
    whole = fitted.scores_.set_index(["model", "target"]).loc[("tuned", "waste")]
    assert np.average(parts["mse"], weights=parts["rows"]) == pytest.approx(
        whole["mse"]
    )
    ax = ssa.plots.errors_by(fitted, by, "waste")
    assert np.allclose(ax.lines[0].get_ydata(), parts["rmse"])
    plt.close(ax.figure)


def test_space_can_be_fixed_or_changed():
    space = {"trend": 0, "C": FloatDistribution(5, 6)}
    model = sensor(regimes=3, space=space).fit(TABLE)
    assert all(5 <= trial.params["C"] <= 6 for trial in model.study_.trials)
    assert model.best_params_["trend"] == 0 and set(model.predictions_["regime"]) == {
        1,
        2,
        3,
    }
    assert [len(team) for team in model.teams_] == [1, 1]


def test_a_fixed_configuration_is_one_trial(fitted):
    params = fitted.best_params_ | ({"regimes": 2} if fitted.model == "svr" else {})
    model = sensor(fitted.model, regimes=params.pop("regimes", None), space=params).fit(
        TABLE
    )
    assert (
        len(model.study_.trials) == 1 and params.items() <= model.best_params_.items()
    )


def test_workers_change_nothing(fitted):
    other = sensor(fitted.model, n_trials=16, n_jobs=2).fit(TABLE)
    pd.testing.assert_frame_equal(
        other.predict(TABLE), fitted.predict(TABLE), check_exact=True
    )


def test_size_front_starts_from_the_winner(fitted):
    assert fitted.size_front(TABLE, 1)["error"].tolist() == [fitted.study_.best_value]
    front = fitted.size_front(TABLE, 12)
    assert (
        front["error"].min() <= fitted.study_.best_value
        and front["closeness"].is_monotonic_decreasing
    )
    assert front.sort_values("error")["size"].is_monotonic_decreasing


def test_saved_sensor_predicts_in_a_fresh_process(fitted, tmp_path):
    fitted.save(tmp_path)
    pd.testing.assert_frame_equal(
        ssa.load(tmp_path).errors("batch"), fitted.errors("batch")
    )
    assert ssa.load(tmp_path).study_.best_params == fitted.study_.best_params
    code = (
        "import sys, pandas, ssa_lib;"
        "row = pandas.DataFrame({'age': [1], 'feed': 1, 'line': 'east'});"
        "print(ssa_lib.load(sys.argv[1]).predict(row).iloc[0, 0]);"
        "assert 'tensorflow' not in sys.modules"
    )
    printed = subprocess.run(
        [sys.executable, "-c", code, tmp_path], capture_output=True, check=True
    ).stdout
    assert float(printed) == pytest.approx(
        fitted.predict(TABLE[:1].assign(age=1, feed=1, line="east")).iloc[0, 0]
    )


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ({"model": "forest"}, TABLE, "'forest'"),
        ({"target": "yield"}, TABLE, "no column 'yield'"),
        ({"target": []}, TABLE, "no target"),
        ({"inputs": ["age", "titre"]}, TABLE, "'titre' is used twice"),
        (
            {"inputs": ["note"]},
            TABLE.assign(note=[f"n{i}" for i in range(200)]),
            "'note' is free text",
        ),
        ({"lags": 25}, TABLE, "lags=25"),
        ({"n_trials": 0}, TABLE, "n_trials=0"),
        ({"optimizer": "owl"}, TABLE, "'owl'"),
        ({"weights": [1]}, TABLE, "2 numbers"),
        ({"regimes": 0}, TABLE, "regimes=0"),
        ({"sparrow_start": True}, TABLE, "sparrow_start"),
        ({"space": {"C": -1}}, TABLE, "C=-1"),
        ({"space": {"units": 5}}, TABLE, "'units'"),
        ({}, TABLE[:50], "2 batch"),
        ({"group": None}, TABLE[:12], "12 row"),
        ({"group": None}, TABLE[:2], "2 row"),
        ({}, TABLE.assign(run=TABLE["run"][1:]), "empty at row 0"),
        ({}, TABLE.assign(waste=TABLE["waste"][:100]), "test part has 0 row"),
        ({}, TABLE.assign(waste=1), "constant"),
        ({}, TABLE[["run", "titre", "waste"]], "No column can be an input"),
    ],
)
def test_bad_input_is_refused_by_check(options, table, message):
    with pytest.raises(ssa.InputError, match=message):
        sensor(**options).check(table)


def test_report_keeps_hostile_names_as_text(tmp_path):
    names = {
        "titre": "<script>$x_$",
        "waste": "=1+1",
        "feed": "<img src=x>",
        "run": 'a "b"',
    }
    TABLE.rename(columns=names).to_csv(tmp_path / "my plant.csv", index=False)
    given = {
        "file": str(tmp_path / "my plant.csv"),
        "target": ["<script>$x_$", "=1+1"],
        "group": 'a "b"',
    }
    verdict = write_report(
        "sensor",
        given | {"n_trials": 4, "options": {"n_jobs": 1}},
        out := tmp_path / "out",
    )
    page = (out / "report.html").read_text(encoding="utf-8")
    assert (
        "<script>$x_$" in verdict
        and "&lt;script&gt;" in page
        and "<script" not in page
        and "<img src=x" not in page
    )
    assert set(pd.read_csv(out / "scores.csv").query("model == 'tuned'")["target"]) == {
        "<script>$x_$",
        "'=1+1",
    }
    assert (
        len(pd.read_csv(out / "trials.csv")) == 4
        and len(pd.read_csv(out / "predictions.csv")) == 100
    )
    assert ssa.load(out / "model").targets_ == given["target"]
