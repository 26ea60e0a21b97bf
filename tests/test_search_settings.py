"""`check_settings` refuses what `tune` refuses, and leaves no trace."""

import math
from pathlib import Path

import numpy as np
import pytest
from optuna.distributions import FloatDistribution

from ssa_lib import InputError, tune
from ssa_lib.search.tuning import check_settings

LINE = {"x": FloatDistribution(0, 1)}


def height(params):
    return params["x"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"timeout": -1}, {}, "timeout=-1"),
        ({"timeout": math.nan}, {}, "timeout=nan"),
        ({"timeout": True}, {}, "timeout=True"),
        ({"timeout": np.True_}, {}, "timeout="),
        ({"timeout": "1h"}, {}, "timeout='1h'"),
        ({"n_jobs": 0}, {}, "n_jobs=0"),
        ({"n_jobs": "two"}, {}, "n_jobs='two'"),
        ({"n_jobs": 1.5}, {}, "n_jobs=1.5"),
        ({"n_jobs": True}, {}, "n_jobs=True"),
        ({"n_trials": 0}, {}, "n_trials=0"),
        ({"seed": -1}, {}, "seed=-1"),
        ({"optimizer": "sparrow"}, {}, "choose from"),
        ({"n_objectives": 2}, {}, "nsga2"),
        ({}, {"n_trails": 5}, "no option 'n_trails'"),
        ({}, {"n_birds": 1}, "n_birds=1"),
        ({}, {"bounds": 1}, "bounds"),
        ({"optimizer": "tpe"}, {"n_birds": 5}, "n_birds"),
        ({"optimizer": "nsga2"}, {"population_size": 1}, "population_size"),
        ({"storage": 3}, {}, "storage=3"),
        ({"storage": ""}, {}, "storage=''"),
        ({"storage": "."}, {}, "is a directory"),
        ({"storage": "nosuch:///run.db"}, {}, "not a database URL"),
        ({"storage": __file__}, {}, "not a search log"),
        ({"storage": Path(__file__) / "run.db"}, {}, "cannot be created"),
    ],
)
def test_check_and_tune_refuse_alike(settings, options, message, tmp_path):
    settings = {"storage": "logs/run.db"} | settings
    with pytest.raises(InputError, match=message) as checked:
        check_settings(**settings, options=options)
    with pytest.raises(InputError) as tuned:
        tune(height, LINE, **settings, **options)
    assert str(checked.value) == str(tuned.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [[], "n_birds", {"seed": 1}, {1: 2}])
def test_options_are_a_mapping_of_the_optimizers_own_names(options):
    with pytest.raises(InputError, match="options"):
        check_settings(options=options)


@pytest.mark.parametrize("storage", ["logs/run.db", "sqlite:///run.db"])
def test_good_settings_pass_and_write_nothing(storage, tmp_path):
    check_settings("ssa", 10, 1.5, -1, storage, 0, 1, {"n_birds": 5})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("timeout", [np.int64(60), np.float32(60)])
def test_numpy_numbers_are_numbers(timeout):
    study = tune(height, LINE, 3, timeout=timeout, n_jobs=np.int64(1))
    assert len(study.trials) == 3
