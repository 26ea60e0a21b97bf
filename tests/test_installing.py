"""What is declared is what is needed, on every system and with pandas 2 or 3."""

import ast
import json
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from floors import floors
from IPython.core.inputtransformer2 import TransformerManager
from launch_links import launch_links
from optuna.distributions import FloatDistribution
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from simulated import hourly, plant

import ssa_lib as ssa

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "stored"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
NEEDED = {each.name: each for each in map(Requirement, PROJECT["dependencies"])}
COLAB = {  # in the second half of 2026
    "ipywidgets": "7.7.1",
    "keras": "3.13.2",
    "matplotlib": "3.10.0",
    "pandas": "2.2.3",
    "pillow": "11.3.0",
    "psutil": "5.9.5",
    "python-dateutil": "2.9.0.post0",
    "scikit-learn": "1.6.1",
    "tensorflow": "2.21.0",
}
QUICK = {"n_trials": 2, "n_jobs": 1, "progress": False}


def imports_of(path):
    if path.suffix == ".ipynb":
        cells = nbformat.read(path, 4).cells
        code = [cell.source for cell in cells if cell.cell_type == "code"]
        source = "".join(map(TransformerManager().transform_cell, code))
    else:
        source = path.read_text("utf-8")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


@pytest.mark.parametrize(
    ("folders", "extras"),
    [(["ssa_lib", "notebooks"], []), (["tests", "tools"], ["dev", "site"])],
)
def test_every_import_is_declared(folders, extras):
    declared = set(NEEDED)
    for extra in extras:
        for each in map(Requirement, PROJECT["optional-dependencies"][extra]):
            declared |= {each.name, *each.extras}  # dask[distributed]
    files = []
    for folder in folders:
        files += [*ROOT.glob(f"{folder}/**/*.py"), *ROOT.glob(f"{folder}/**/*.ipynb")]
    own = {"ssa_lib", *(file.stem for file in files if extras)}
    imported = {name for file in files for name in imports_of(file)}
    providers = packages_distributions()
    undeclared = []
    for name in imported - own - sys.stdlib_module_names:
        if not declared & set(map(canonicalize_name, [name, *providers.get(name, [])])):
            undeclared.append(name)
    assert undeclared == []


def test_each_dependency_has_one_floor_and_none_is_above_colabs():
    lowest = {}
    for requirement in map(Requirement, floors()):
        (exact,) = [each for each in requirement.specifier if each.operator == "=="]
        lowest[requirement.name] = Version(exact.version)
    assert lowest.keys() == NEEDED.keys()
    assert [name for name in COLAB if lowest[name] > Version(COLAB[name])] == []


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_wheel"),
    [
        ("linux", "x86_64", "3.11", True),
        ("linux", "aarch64", "3.14", True),
        ("linux", "x86_64", "3.15", False),
        ("darwin", "arm64", "3.13", True),
        ("darwin", "x86_64", "3.11", False),
        ("win32", "AMD64", "3.13", True),
        ("win32", "ARM64", "3.13", False),
    ],
)
def test_tensorflow_is_asked_for_only_where_it_has_a_wheel(
    system, machine, python, has_wheel
):
    there = {"sys_platform": system, "platform_machine": machine}
    for name in "keras", "tensorflow":
        marker = NEEDED[name].marker
        assert marker.evaluate(there | {"python_version": python}) == has_wheel


def test_the_pins_name_no_registry():
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert pins and not any(pin.url for pin in pins)


WITHOUT_TENSORFLOW = """
import sys
sys.modules["keras"] = sys.modules["tensorflow"] = None  # so importing them fails
import ssa_lib as ssa

table = ssa.load_dataset("weather")[:300]
quick = {"n_trials": 2, "epochs": 1, "n_jobs": 1, "progress": False}
model = ssa.Forecaster("temp_mean", 2, "cnn-lstm", **quick).fit(table)
model.save("model")
print(len(ssa.load("model").predict()))
for feature in [
    model.to_keras,
    lambda: ssa.Forecaster("temp_mean", 2, "gru", **quick).fit(table),
    lambda: ssa.load(sys.argv[1]),
]:
    try:
        feature()
    except ssa.InputError as error:
        print(error)
"""


def test_without_tensorflow_the_kit_works_and_keras_says_why_not(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, STORED / "forecaster-keras-4"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    n_steps, *refusals = printed.splitlines()
    assert n_steps == "2"
    assert len(refusals) == 3
    for refusal in refusals:
        assert re.match('Keras networks cannot run .*TensorFlow.*"lstm"', refusal)


@pytest.mark.parametrize("value", [None, False, True, 0])
def test_a_setting_of_a_newer_keras_is_dropped_only_if_it_is_off(value, tmp_path):
    from ssa_lib.models.keras_files import keras, open_network

    dense = keras.layers.Dense(2, use_bias=False, trainable=False)
    model = keras.Sequential([keras.Input((3,)), dense])
    model.save(tmp_path / "now.keras")
    newer = tmp_path / "newer.keras"
    with zipfile.ZipFile(tmp_path / "now.keras") as old:
        parts = {name: old.read(name) for name in old.namelist()}
    layout = json.loads(parts["config.json"])
    layout["config"]["layers"][-1]["config"]["not_yet_invented"] = value
    with zipfile.ZipFile(newer, "w") as new:
        for name, part in (parts | {"config.json": json.dumps(layout)}).items():
            new.writestr(name, part)

    if value is None or value is False:
        opened = open_network(newer, {})
        assert opened.layers[-1].get_config() == dense.get_config()
        np.testing.assert_array_equal(opened.get_weights(), model.get_weights())
    else:
        with pytest.raises(TypeError, match="not_yet_invented"):
            open_network(newer, {})


def test_every_link_comes_from_the_one_address():
    text = launch_links("https://github.com/OWNER/NAME.git")
    addresses = re.findall(r"https://[^\s)]+", text)
    assert len(addresses) == len(list(ROOT.glob("notebooks/*.ipynb"))) + 2
    assert all(re.search("/OWNER/NAME[/@]", address) for address in addresses)
    for path in re.findall(r"notebooks(?:/|%2F)([\w.-]+)", text):
        assert (ROOT / "notebooks" / path).is_file()


@pytest.mark.parametrize("address", [None, "https://example.org/OWNER/NAME"])
def test_no_link_is_made_up(address):
    with pytest.raises(SystemExit, match=r"under \[project.urls\]"):
        launch_links(address)


def stored_search(log, table):
    space = {"x": FloatDistribution(0, 1)}
    options = {"storage": log, "data": {"table": table}, "progress": False}
    study = ssa.tune(lambda params: params["x"], space, 2, **options)
    return [trial.user_attrs["seconds"] for trial in study.trials]


def test_a_log_resumes_whatever_the_unit_of_its_times(tmp_path, monkeypatch):
    def table(unit, shift="0s"):
        times = (hourly(9).index + pd.Timedelta(shift)).as_unit(unit)
        return pd.DataFrame({"reported": times}, times)

    first = stored_search(tmp_path / "log.db", table("ns"))
    assert stored_search(tmp_path / "log.db", table("us")) == first
    with pytest.raises(ssa.InputError, match="holds another search"):
        stored_search(tmp_path / "log.db", table("us", "1s"))

    with monkeypatch.context() as patch:  # as 0.1.0 wrote it
        patch.setattr("ssa_lib.search.identity._in_microseconds", lambda rows: rows)
        first = stored_search(tmp_path / "old.db", table("ns"))
    assert stored_search(tmp_path / "old.db", table("ns")) == first


def hours_in_a_file(folder, first, last, zone=None):
    times = pd.date_range(first, last, freq="h", tz=zone, name="time")
    pd.DataFrame({"y": range(len(times))}, times).to_csv(folder / "hours.csv")
    return folder / "hours.csv"


def test_steps_of_several_days_start_with_the_file(tmp_path):
    file = hours_in_a_file(tmp_path, "2024-01-02", "2024-01-07 23:00")
    assert list(ssa.read_table(file, step="3d").index.day) == [2, 5]


@pytest.mark.parametrize(
    ("last", "n_days"), [("2021-03-28 23:00", 3), ("2021-10-31 22:00", 219)]
)
def test_a_day_is_whole_by_the_clock_and_not_after_24_hours(tmp_path, last, n_days):
    file = hours_in_a_file(tmp_path, "2021-03-26", last, "Europe/Berlin")
    assert len(ssa.read_table(file, step="1d", timezone="Europe/Berlin")) == n_days


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (ssa.Forecaster("load", 2, regressor="linear", **QUICK), hourly(300)),
        (ssa.SoftSensor("titre", "pls", group="run", **QUICK), plant()),
    ],
    ids=["forecaster", "sensor"],
)
def test_a_model_shares_no_memory_with_the_users_table(model, table):
    """pandas 2 does not copy on write."""
    before = table.copy()
    rows = [before[-5:]] if isinstance(model, ssa.SoftSensor) else []
    predicted = model.fit(table).predict(*rows).copy()
    pd.testing.assert_frame_equal(table, before)
    for name in table.select_dtypes("number"):
        table.loc[:, name] = 0.0
    pd.testing.assert_frame_equal(model.predict(*rows), predicted)
