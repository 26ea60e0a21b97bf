"""Saved models and logs: whole or absent, and open in every later release."""

import json
import os
import shutil
from pathlib import Path

import optuna
import pandas as pd
import pytest
from simulated import hourly, plant

import ssa_lib as ssa
from ssa_lib.pipeline.model_files import FORMAT

STORED = Path(__file__).parent / "stored"
MODELS = sorted(path.parent.name for path in STORED.glob("*/model.json"))
QUICK = {"n_trials": 2, "n_jobs": 1, "progress": False}


def assert_as_expected(model, folder):
    expected = pd.read_csv(folder / "expected.csv")
    if isinstance(model, ssa.Forecaster):
        columns = ["forecast", "lower", "upper"]
        predicted = model.predict().reset_index()
        assert list(predicted["time"]) == list(pd.to_datetime(expected["time"]))
    else:
        columns = model.targets_
        predicted = model.predict(expected)
    pd.testing.assert_frame_equal(predicted[columns], expected[columns], rtol=1e-5)


def test_every_format_has_stored_files():
    assert {name.split("-")[-1] for name in MODELS} == set(
        map(str, range(1, FORMAT + 1))
    )


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_opens_whole_and_saves_again(name, tmp_path):
    stored = ssa.load(STORED / name)
    stored.save(tmp_path)
    again = ssa.load(tmp_path)
    for model in (stored, again):
        assert_as_expected(model, STORED / name)
        assert "RMSE" in model.verdict()
    assert again.study_.trials == stored.study_.trials != []
    assert again.best_params_ == stored.best_params_
    pd.testing.assert_frame_equal(again.scores_, stored.scores_)


def test_a_format_1_forecaster_keeps_its_results_and_its_network():
    model = ssa.load(STORED / "forecaster-1")
    assert (len(model.study_.trials), len(model.scores_)) == (2, 7)
    x, offset, scale = model.keras_inputs()
    forecast = offset + scale * model.to_keras()(x).numpy()
    assert forecast[0] == pytest.approx(model.predict()["forecast"].to_numpy(), 1e-5)


def test_an_earlier_forecaster_says_what_it_cannot_do():
    model = ssa.load(STORED / "forecaster-2")
    with pytest.raises(ssa.InputError, match="quantiles come from: fit it again"):
        model.predict(quantiles=[0.1])
    with pytest.raises(ssa.InputError, match="`update` needs: fit it again"):
        model.update(hourly(130))


@pytest.mark.parametrize(
    ("name", "model", "table"),
    [
        (
            "forecaster-log-1.db",
            ssa.Forecaster("load", 2, "lstm", epochs=3),
            hourly(300),
        ),
        (
            "sensor-log-1.db",
            ssa.SoftSensor("titre", "svr", group="run", regimes=2),
            plant(),
        ),
    ],
)
def test_an_estimators_format_1_log_resumes(name, model, table, tmp_path):
    """Each has 4 trials."""
    path = shutil.copy(STORED / name, tmp_path)
    old = optuna.load_study(study_name=None, storage=f"sqlite:///{path}").trials
    model.set_params(**QUICK | {"n_trials": 6, "storage": path})
    new = model.fit(table).study_.trials
    assert [each.user_attrs for each in new[:4]] == [each.user_attrs for each in old]
    assert len(new) == 6
    with pytest.raises(ssa.InputError, match="holds another search"):
        model.fit(table.assign(**{model.target: 2 * table[model.target]}))


class Killed(BaseException):
    pass


@pytest.mark.parametrize("earlier", [None, "sensor-bp-1", "sensor-svr-2"])
def test_a_save_cut_short_at_any_rename_leaves_one_whole_model(
    earlier, tmp_path, monkeypatch
):
    new = ssa.load(STORED / "sensor-svr-1")
    replace = os.replace
    for n_allowed in range(20):
        folder = tmp_path / str(n_allowed)
        if earlier:
            shutil.copytree(STORED / earlier, folder)
        allowed = iter(range(n_allowed))

        def replace_or_die(*paths, allowed=allowed):
            if next(allowed, None) is None:
                raise Killed
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace_or_die)
            try:
                new.save(folder)
                break
            except Killed:
                pass
        if earlier:
            assert_as_expected(ssa.load(folder), STORED / earlier)
        else:
            assert not (folder / "model.json").exists()
    assert n_allowed > 0
    assert_as_expected(ssa.load(folder), STORED / "sensor-svr-1")
    assert len(list(folder.rglob("arrays.npz"))) == 1  # nothing of the earlier is left


def test_damaged_and_newer_models_are_explained(tmp_path):
    with pytest.raises(ssa.InputError, match="holds no model.json"):
        ssa.load(tmp_path)
    ssa.load(STORED / "forecaster-1").save(tmp_path)
    (arrays,) = tmp_path.glob("*/arrays.npz")
    arrays.write_bytes(arrays.read_bytes()[:500])
    with pytest.raises(ssa.InputError, match="damaged"):
        ssa.load(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ssa.InputError, match="format 99.*upgrade"):
        ssa.load(tmp_path)
