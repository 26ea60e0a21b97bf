import io
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from ssa_lib.cli import main

QUICK = ["--trials", "2", "--jobs", "1"]
AWKWARD = {"load": "<script>alert(1)</script> $x_$ \"负荷'", "temperature": "=1+1"}


@pytest.fixture(scope="module")
def run(hourly, tmp_path_factory):
    """A forecast of a European file with awkward names.

    Its paths have spaces and Chinese.
    """
    folder = tmp_path_factory.mktemp("我的 数据 {x}")
    file = folder / "读数 1.csv"
    out = folder / "结果 1"
    hourly().rename(columns=AWKWARD).to_csv(
        file, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"
    )
    arguments = [
        "forecast",
        str(file),
        "--target",
        AWKWARD["load"],
        "--horizon",
        "2",
        "--epochs",
        "2",
        *["--holidays", "US", "--bounds", "0", "inf", "--quantiles", "0.25"],
        *QUICK,
    ]
    assert main([*arguments, "--out", str(out)]) == 0
    return file, out, arguments


def test_forecast_writes_its_files(run):
    _, out, _ = run
    tables = {
        name: pd.read_csv(out / f"{name}.csv")
        for name in ("forecast", "backtest", "scores", "trials")
    }
    issued = ["forecast", "lower", "upper", "q0.25"]
    assert list(tables["forecast"]) == ["time", *issued]
    assert tables["forecast"]["time"].tolist() == [
        "2024-01-26 00:00:00",
        "2024-01-26 01:00:00",
    ]
    assert list(tables["backtest"]) == ["origin", "time", "actual", *issued]
    assert {"tuned", "untuned", "ridge", "persistence", "seasonal_naive"} <= set(
        tables["scores"]["model"]
    )
    assert len(tables["trials"]) == 2
    assert len(list(out.glob("[!.]*"))) == 7


def test_names_stay_text(run):
    page = (run[1] / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "On the test part" in page
    settings = {}
    cells = nbformat.read(run[1] / "report.ipynb", as_version=4).cells
    exec(
        next(
            cell.source
            for cell in cells
            if "injected-parameters" in cell.metadata.get("tags", ())
        ),
        settings,
    )
    assert settings["target"] == AWKWARD["load"]


def test_the_terminal_sees_the_search(run, tmp_path, capsys):
    assert main([*run[2], "--optimizer", "random", "--out", str(tmp_path)]) == 0
    assert "random (random search): 2 evaluations" in capsys.readouterr().err


def test_predict_in_a_fresh_process(run):
    file, out, _ = run
    command = [
        Path(sys.executable).with_name("ssa-lib"),
        "predict",
        out / "model",
        file,
    ]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(printed)), pd.read_csv(out / "forecast.csv")
    )


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--target", "lode"], "no column 'lode'"),
        (["--horizon", "9999"], "longer than the 600 rows"),
        (["--horizon", "two"], "invalid int value"),
        (["--known", "holiday"], "'holiday' .* no value at 2024-01-26"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(run, capsys, extra, message):
    _, out, arguments = run
    before = {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}
    assert main([*arguments, *extra, "--out", str(out)]) == 2
    assert re.fullmatch(f"ssa-lib: error: .*{message}.*\n", capsys.readouterr().err)
    assert {
        path: path.is_file() and path.read_bytes() for path in out.rglob("*")
    } == before


def test_a_missing_file_or_target_is_one_line(run, capsys):
    assert (
        main(["forecast", "absent.csv", "--target", "y"])
        == main(["forecast", str(run[0])])
        == 2
    )
    first, second = capsys.readouterr().err.splitlines()
    assert "absent.csv" in first
    assert "--target is missing" in second


def test_results_never_replace_the_input(hourly, tmp_path, capsys):
    hourly().to_csv(tmp_path / "forecast.csv")
    assert (
        main(
            [
                "forecast",
                str(tmp_path / "forecast.csv"),
                "--target",
                "load",
                "--out",
                str(tmp_path),
            ]
        )
        == 2
    )
    assert "choose another --out" in capsys.readouterr().err


def test_sensor_and_predict(tmp_path):
    from ssa_lib.resources import DATA

    assert main(["sensor", *QUICK, "--out", str(tmp_path)]) == 0
    assert "tuned" in set(pd.read_csv(tmp_path / "scores.csv")["model"])
    assert (
        main(
            [
                "predict",
                str(tmp_path / "model"),
                str(DATA / "penicillin.csv"),
                "--out",
                str(tmp_path / "p.csv"),
            ]
        )
        == 0
    )
    assert len(pd.read_csv(tmp_path / "p.csv")) == len(
        pd.read_csv(DATA / "penicillin.csv")
    )


def test_course_keeps_a_learners_work(tmp_path):
    (tmp_path / "00-start-here.ipynb").write_text("mine")
    assert main(["course", str(tmp_path), "--no-open"]) == 0
    assert (tmp_path / "00-start-here.ipynb").read_text() == "mine"
    assert len(list(tmp_path.glob("*.ipynb"))) == 18
    assert (tmp_path / "templates" / "forecast.ipynb").is_file()
    assert (tmp_path / "glossary.md").is_file()
