"""No file of the user's is replaced, and no failure loses a result."""

import errno
import io
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from run_lessons import run_notebook

import ssa_lib as ssa
from ssa_lib import reports
from ssa_lib.cli import main
from ssa_lib.resources import NOTEBOOKS
from ssa_lib.saving import replacing

STORED = Path(__file__).parent / "stored"
TABLES = ("scores.csv", "trials.csv", "predictions.csv")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="sends signals")


def plant(target="y"):
    """Batches that run in pairs, so that sorting by time would interleave them."""
    rng = np.random.default_rng(0)
    batches = []
    for number in range(8):
        times = pd.date_range(f"2024-01-{number // 2 + 13}", periods=20, freq="h")
        feed = rng.random(20) + number % 2 * 5
        columns = {"batch": f"B{number}", "feed": feed, target: 10 * feed}
        batches.append(pd.DataFrame(columns, times.rename("time")))
    return pd.concat(batches)


def fit(table, target="y"):
    quick = {"n_trials": 2, "n_jobs": 1, "progress": False}
    return ssa.SoftSensor(target, "pls", group="batch", **quick).fit(table)


@pytest.fixture(scope="module")
def sensors():
    return {"old": fit(plant()), "new": fit(plant().eval("y = -y"))}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("system")))


@pytest.fixture
def run(sensors):
    """Writes results as a template does. Each table holds the name of its run."""

    def write(label, out="results", tables=TABLES):
        with replacing(out) as folder:
            sensors[label].save(folder / "model")
            for name in tables:
                (folder / name).write_text(label)

    return write


@pytest.fixture
def predict(sensors):
    sensors["old"].save("model")
    plant().drop(columns="y").to_csv("new.csv")
    return lambda *extra: main(["predict", "model", "new.csv", *extra])


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def shown(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def model_in(folder):
    return "old" if ssa.load(folder).predict(plant())["y"].mean() > 0 else "new"


def whole_run(folder):
    """The label of the run in a folder, or None if it lacks a file. Never two."""
    files = [Path(folder, name) for name in TABLES]
    labels = {file.read_text() for file in files if file.exists()}
    (label,) = labels | {model_in(Path(folder, "model"))}
    return label if all(file.exists() for file in files) else None


def at_rename(number, action, patch):
    """Do `action` in the place of one rename."""
    real = os.replace
    count = itertools.count()
    patch.setattr(
        os, "replace", lambda *pair: action() if next(count) == number else real(*pair)
    )


def killed_at_rename(number, work):
    """Whether `work`, in a child process, got as far as that rename and died."""
    child = os.fork()
    if not child:
        try:
            at_rename(number, lambda: os._exit(9), pytest.MonkeyPatch())
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9)
    return status == 9


def fill_disk(*arguments, **options):
    raise OSError(errno.ENOSPC, "No space left on device")


def open_in_excel(file, patch):
    """As on Windows, neither the file nor a folder above it can be renamed."""
    locked = [Path(file).absolute(), *Path(file).absolute().parents]
    real = os.replace

    def replace(*pair):
        if any(Path(path).absolute() in locked for path in pair):
            raise PermissionError(errno.EACCES, "Access is denied", str(file))
        real(*pair)

    patch.setattr(os, "replace", replace)


@pytest.mark.parametrize("name", ["report.html", "scores.csv", "model/model.json"])
def test_the_users_file_is_refused_before_training(name, monkeypatch, capsys):
    monkeypatch.setattr(reports.cells, "run", None)
    Path("model").mkdir()
    Path(name).write_text("mine")
    assert main(["sensor", "--out", "."]) == 2
    assert f"{Path(name)} is yours" in capsys.readouterr().err
    assert contents(".") == {name: b"mine"}


def test_an_edited_result_is_the_users_and_the_new_run_is_kept(run):
    run("old")
    Path("results/scores.csv").write_text("old, with a note")
    before = contents("results")
    with pytest.raises(ssa.InputError, match="scores.csv is yours.*files are in"):
        run("new")
    assert before.items() <= contents("results").items()
    assert [whole_run(kept) for kept in Path("results").glob("new-*")] == ["new"]


@pytest.mark.parametrize("out", ["results", "."])
def test_a_run_replaces_the_last_and_leaves_the_users_files(run, out):
    run("old", out)
    mine = ["notes.txt", "forecast.csv", "model/arrays.npz"]
    mine += ["model/parts-202401011200/counts-1.csv"]
    for name in mine:
        Path(out, name).parent.mkdir(exist_ok=True)
        Path(out, name).write_text("mine")
    run("new", out)
    assert whole_run(out) == "new"
    assert {Path(out, name).read_text() for name in mine} == {"mine"}
    assert len(contents(out)) == len(mine) + len(TABLES) + 3  # a record, and the model
    assert not os.listdir(tempfile.gettempdir())


def test_another_kind_of_run_is_set_aside_whole(run, capsys):
    run("old")
    run("new", tables=["forecast.csv", "scores.csv"])
    (earlier,) = Path("results").glob("earlier-*")
    assert shown("results") == [earlier.name, "forecast.csv", "model", "scores.csv"]
    assert whole_run(earlier) == "old"
    assert earlier.name in capsys.readouterr().err


def test_results_of_the_first_release_are_replaced_and_a_copy_kept(run):
    shutil.copytree(STORED / "forecaster-1", "results/model")
    Path("results/model/expected.csv").unlink()
    Path("results/forecast.csv").write_text("time,forecast,lower,upper\n")
    Path("results/scores.csv").write_text("model,rmse,mse,mae,r2,skill\n")
    before = contents("results")
    Path("results/backtest.csv").write_text("mine")
    run("new")
    (earlier,) = Path("results").glob("earlier-*")
    assert contents(earlier) == before
    assert whole_run("results") == "new"
    assert Path("results/backtest.csv").read_text() == "mine"
    assert not Path("results/forecast.csv").exists()
    assert not Path("results/model/arrays.npz").exists()


def test_save_replaces_only_a_model_of_ours(sensors):
    shutil.copytree(STORED / "sensor-svr-1", "ours")
    sensors["new"].save("ours")
    assert model_in("ours") == "new"
    assert shown("ours")[:-1] == ["expected.csv", "model.json"]
    Path("model.json").write_text('{"format": "layers-model"}')
    with pytest.raises(ssa.InputError, match="not a model that ssa-lib wrote"):
        sensors["new"].save(".")
    assert "layers-model" in Path("model.json").read_text()


@needs_posix
def test_a_save_killed_at_any_rename_leaves_the_earlier_model(sensors):
    sensors["old"].save("model")
    for number in itertools.count():
        if not killed_at_rename(number, lambda: sensors["new"].save("model")):
            break
        assert model_in("model") == "old"
    assert number == 2
    assert model_in("model") == "new"
    assert len(shown("model")) == 2


@needs_posix
def test_a_run_killed_at_any_rename_loses_neither_result(run):
    for number in itertools.count():
        out = Path(f"results-{number}")
        run("old", out)
        if not killed_at_rename(number, lambda out=out: run("new", out)):
            break
        if whole_run(out) != "old":
            copies = [*out.glob("earlier-*"), *out.glob("new-*")]
            assert [whole_run(copy) for copy in copies] == ["old", "new"]
        run("new", out)
        assert whole_run(out) == "new"
    assert number > 2 * len(TABLES)


@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOSPC, "Full"), KeyboardInterrupt()]
)
def test_a_failure_at_any_rename_is_undone(run, monkeypatch, failure):
    def fail():
        raise failure

    run("old")
    before = contents("results")
    for number in itertools.count():
        with monkeypatch.context() as patch, suppress(type(failure)):
            at_rename(number, fail, patch)
            run("new")
            break
        for kept in Path("results").glob("new-*"):
            assert whole_run(kept) == "new"
            shutil.rmtree(kept)
        assert contents("results") == before
    assert number > 2 * len(TABLES)


def test_a_full_disk_leaves_the_new_run_in_the_systems_folder(run, monkeypatch):
    run("old")
    before = contents("results")
    monkeypatch.setattr(shutil, "copy2", fill_disk)
    with pytest.raises(OSError, match="free some space") as caught:
        run("new")
    assert contents("results") == before
    assert whole_run(str(caught.value).split("files are in ")[1]) == "new"


@pytest.mark.parametrize("name", TABLES)
def test_a_table_open_in_excel_loses_neither_result(run, monkeypatch, name):
    run("old")
    open_in_excel(Path("results", name), monkeypatch)
    with pytest.raises(OSError, match=f"{name}.*such as Excel") as caught:
        run("new")
    assert whole_run("results") == "old"
    assert whole_run(str(caught.value).split("files are in ")[1]) == "new"


def test_predictions_keep_the_order_and_batches_of_the_file(predict):
    assert predict("--out", "p.csv") == 0
    table = pd.read_csv("p.csv")
    assert list(table) == ["time", "batch", "y", "y_lower", "y_upper", "flag"]
    assert table["batch"].tolist() == plant()["batch"].tolist()
    np.testing.assert_allclose(table["y"], plant()["y"], atol=0.1)


def test_predict_replaces_its_own_file_until_it_is_edited(predict, capsys):
    for n_rows in (3, 2, 1):
        plant()[:n_rows].to_csv("new.csv")
        assert predict("--out", "p.csv") == 0
        assert len(pd.read_csv("p.csv")) == n_rows
    assert shown(".") == ["model", "new.csv", "p.csv"]
    edited = Path("p.csv").read_text() + "checked\n"
    Path("p.csv").write_text(edited)
    assert predict("--out", "p.csv") == 2
    assert "p.csv is yours" in capsys.readouterr().err
    assert Path("p.csv").read_text() == edited


@pytest.mark.parametrize("out", ["lab.csv", "results/scores.csv", "model/model.json"])
def test_predict_replaces_nothing_else(predict, run, out):
    run("old")
    plant().to_csv("lab.csv")
    before = contents(".")
    assert predict("--out", out) == 2
    assert contents(".") == before


def test_predictions_of_the_first_release_are_replaced_and_a_copy_kept(predict):
    Path("p.csv").write_text("time,y,flag\n")
    assert predict("--out", "p.csv") == predict("--out", "p.csv") == 0
    assert [file.read_text() for file in Path().glob("*/p.csv")] == ["time,y,flag\n"]


@needs_posix
def test_predictions_survive_a_kill_and_excel(predict, monkeypatch):
    predict("--out", "p.csv")
    before = Path("p.csv").read_bytes()
    plant()[:5].to_csv("new.csv")
    for number in (0, 1):
        assert killed_at_rename(number, lambda: predict("--out", "p.csv"))
    with monkeypatch.context() as patch:
        open_in_excel("p.csv", patch)
        assert predict("--out", "p.csv") == 2
    assert Path("p.csv").read_bytes() == before
    assert predict("--out", "p.csv") == 0
    assert len(pd.read_csv("p.csv")) == 5


@pytest.mark.parametrize("code_page", ["cp1252", "cp936"])
def test_redirected_output_holds_every_name(code_page, monkeypatch):
    def redirected(stream, *arguments):
        file = io.TextIOWrapper(io.BytesIO(), code_page)
        with monkeypatch.context() as patch:
            patch.setattr(sys, stream, file)
            main(arguments)
        file.flush()
        return file.buffer.getvalue().decode("utf-8")

    name = "效价 ß 역가"
    plant(name).to_csv("new.csv")
    fit(plant(name), name).save("model")
    monkeypatch.setattr(reports, "write_report", lambda *arguments: name)
    assert name in redirected("stdout", "sensor")
    assert name in redirected("stdout", "course", name, "--no-open")
    assert name in redirected("stderr", "sensor", "new.csv")
    table = redirected("stdout", "predict", "model", "new.csv")
    assert table.startswith(f"\ufefftime,batch,{name},{name}_lower,")


@pytest.fixture
def template():
    """Runs the sensor template as Jupyter would, after some code of the test's."""

    def execute(first_code="", **parameters):
        notebook = nbformat.read(NOTEBOOKS / "templates" / "sensor.ipynb", 4)
        notebook.cells[0] = nbformat.v4.new_code_cell(first_code)
        nbformat.write(notebook, "mine.ipynb")
        plant().to_csv("plant.csv")
        parameters |= {"file": "plant.csv", "target": ["y"], "group": "batch"}
        parameters |= {"n_trials": 6, "options": {"n_jobs": 1}}
        done = Path("done.ipynb").absolute()
        return run_notebook(Path("mine.ipynb"), done, parameters)

    return execute


def test_a_template_says_what_it_read_and_wrote(template):
    outputs = [out for cell in template().cells for out in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert f"Reading {Path('plant.csv').absolute()}" in printed
    assert f"trials.csv to {Path('results/sensor').absolute()}" in printed


STOP_AT_THE_THIRD_TRIAL = """
import signal
from ssa_lib.progress import Progress

def advance(self, *arguments, calls=[], **options):
    calls.append(1)
    if len(calls) == 3:
        signal.raise_signal(signal.SIGINT)

Progress.advance = advance
"""


def test_stop_in_a_template_keeps_the_earlier_results(template, run):
    run("old")
    before = contents("results")
    with suppress(papermill.PapermillExecutionError):
        template(STOP_AT_THE_THIRD_TRIAL, out="results")
    assert contents("results") == before


ASKS_FIRST = """
import signal, sys

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(7 if input() == "y" else 1)
"""


@needs_posix
def test_one_ctrl_c_lets_jupyter_ask():
    Path("course").mkdir()
    Path("course/jupyterlab.py").write_text(ASKS_FIRST)  # `python -m` looks here first
    script = (
        "import signal, sys; from ssa_lib.cli import main;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", script, "course"]
    with subprocess.Popen(command, start_new_session=True, **pipes) as course:
        assert "ready\n" in course.stdout
        os.killpg(course.pid, signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            course.wait(1)
        course.communicate("y\n")
    assert course.returncode == 7


@pytest.mark.parametrize(
    ("flags", "reading"),
    [
        ("--header 1 --step 2h", {"header": 1, "step": "2h"}),
        ("--date-format %d.%m.%Y", {"date_format": "%d.%m.%Y"}),
        ("--missing -200 -9.9e3 - n.d.", {"missing": [-200, -9900, "-", "n.d."]}),
        ("--missing", {"missing": []}),
        ("--where store=01 tag=a=b", {"where": {"store": "01", "tag": "a=b"}}),
    ],
)
def test_flags_reach_the_reader(flags, reading, monkeypatch):
    calls = []
    monkeypatch.setattr(ssa, "read_table", lambda file, **given: plant(), raising=False)
    monkeypatch.setattr(reports, "write_report", lambda *given: calls.append(given))
    assert main(["sensor", "plant.csv", *flags.split(), "--target", "y"]) == 0
    assert calls[0][1]["reading"] == reading


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--missing -200 plant.csv", "--missing needs a FILE"),
        ("plant.csv --where store", "not COL=VALUE"),
        ("plant.csv --where store=1 store=2", "names a column twice"),
    ],
)
def test_misplaced_flags_are_refused(flags, message, capsys):
    assert main(["sensor", *flags.split()]) == 2
    assert message in capsys.readouterr().err


def test_predict_reads_as_the_model_did_unless_told_otherwise(capsys):
    def printed(*flags):
        assert main(["predict", "model", "new.csv", *flags]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out)).iloc[0]

    plant().to_csv("plant.csv", date_format="%d/%m/%Y %H:%M")
    fit(ssa.read_table("plant.csv", missing=[-200])).save("model")
    Path("new.csv").write_text("time,batch,feed\n01/02/2024 06:00,B9,-200\n")
    assert printed()["time"] == "2024-02-01 06:00:00"
    assert printed()["flag"] == "missing: feed"
    assert printed("--monthfirst")["time"] == "2024-01-02 06:00:00"
    assert printed("--missing")["flag"] == "outside the training range: feed"


def test_the_readers_flags_are_remembered_for_predict():
    table = plant().query("batch in ['B0', 'B2', 'B4', 'B6']").drop(columns="batch")
    table.iloc[2, 0] = -200
    both = pd.concat([table.assign(line=1), (table * 100).assign(line=2)])
    text = both.to_csv(date_format="%y %d %m %H")
    Path("plant.csv").write_text(f"Plant,Unit,Area,Shift\n{text}")
    flags = ["--header", "1", "--date-format", "%y %d %m %H", "--missing", "-200"]
    flags += ["--where", "line=1", "--step", "2h", "--trials", "2", "--jobs", "1"]
    assert main(["sensor", "plant.csv", "--target", "y", "--model", "pls", *flags]) == 0
    assert main(["predict", "results/model", "plant.csv", "--out", "p.csv"]) == 0
    estimates = pd.read_csv("p.csv", index_col="time")["y"]
    assert list(estimates.index[:2]) == ["2024-01-13 00:00:00", "2024-01-13 02:00:00"]
    right = [table["y"].iloc[:2].mean(), table["y"].iloc[3]]
    np.testing.assert_allclose(estimates[:2], right, atol=0.3)


def test_predictions_are_not_passed_off_as_a_workbook(predict, capsys):
    assert predict("--out", "p.xlsx") == 2
    assert "end it in .csv" in capsys.readouterr().err
    assert not Path("p.xlsx").exists()
