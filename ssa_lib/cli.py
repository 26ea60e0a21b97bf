"""The `ssa-lib` command. `forecast` and `sensor` fill in a template's settings and run it."""

import argparse
import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ssa_lib
from ssa_lib.errors import InputError

_READING = ("time", "sheet", "dayfirst", "decimal", "separator", "encoding", "timezone")
_MAIN_SETTINGS = (
    "target",
    "horizon",
    "network",
    "known",
    "group",
    "model",
    "lags",
    "inputs",
    "n_trials",
    "seed",
)


class _Parser(argparse.ArgumentParser):
    """Leaves out what was not given, so that each default is stated once, and fails on one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, **options)

    def error(self, message: str) -> Any:
        raise InputError(f"{message}: see {self.prog} --help.")


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group(
        "reading the file (needed only if an error asks)"
    ).add_argument
    add(
        "--time",
        action="append",
        metavar="COL",
        help="the time column; give it twice for a date and a clock",
    )
    add("--sheet", help="a workbook's sheet")
    add("--dayfirst", action="store_true", help="01/02/2020 is in February")
    add(
        "--monthfirst",
        action="store_false",
        dest="dayfirst",
        help="01/02/2020 is in January",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
    add("--separator", metavar="CHAR", help="what parts the columns")
    add("--encoding", help="such as cp1252 or big5")
    add("--timezone", help="where the clock was, such as Europe/Berlin")


def _add_shared(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="CSV, text or Excel; without it, a bundled table",
    )
    add("--inputs", nargs="+", metavar="COL", help="the columns to read (default: all)")
    add(
        "--trials",
        type=int,
        dest="n_trials",
        metavar="N",
        help="trials of the search (default: 40; for a sensor, 60)",
    )
    add("--optimizer", help="guided (default), ssa, issa, woa, pso, random or tpe")
    add("--seed", type=int, metavar="N", help="default: 0")
    add(
        "--jobs",
        type=int,
        dest="n_jobs",
        metavar="N",
        help="workers (default: one a core, up to 4)",
    )
    add(
        "--out",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="where the files go (default: results)",
    )
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="start no trial after this time",
    )
    add(
        "--storage",
        type=lambda path: str(Path(path).absolute()),
        metavar="DB",
        help="a log to resume the search from",
    )
    _add_reading(command)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ssa-lib",
        description="Tune forecasters and soft sensors with sparrow search.",
    )
    parser.add_argument("--version", action="version", version=ssa_lib.__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    add = commands.add_parser(
        "course", help="copy the lessons to a folder and open JupyterLab"
    ).add_argument
    add(
        "folder",
        nargs="?",
        type=Path,
        default=Path("course"),
        metavar="DIR",
        help="default: course",
    )
    add("--no-open", action="store_true", default=False, help="only copy")

    forecast = commands.add_parser(
        "forecast", help="tune a forecaster and write its report"
    )
    add = forecast.add_argument
    add("--target", metavar="COL", help="the column to forecast")
    add(
        "--horizon",
        type=int,
        metavar="N",
        help="steps ahead (default: 1; for the bundled table, 24)",
    )
    add(
        "--known",
        nargs="+",
        metavar="COL",
        help="columns known in advance, with their coming values in FILE",
    )
    add("--network", help="lstm, cnn-lstm, gru, bilstm or attention: you get that one")
    add("--layers", type=int, choices=[1, 2])
    add(
        "--recipe", choices=["corrected", "plain"], help="plain is the published recipe"
    )
    add("--loss", choices=["mse", "mae"])
    add("--scaling", choices=["zscore", "minmax"])
    add("--collinear", choices=["keep", "drop", "pca"])
    add(
        "--repair-outliers",
        action="store_true",
        help="replace outliers in the inputs, from the past only",
    )
    add(
        "--epochs",
        type=int,
        metavar="N",
        help="the most epochs of a training (default: 30)",
    )
    _add_shared(forecast)

    sensor = commands.add_parser(
        "sensor", help="tune a soft sensor and write its report"
    )
    add = sensor.add_argument
    add("--target", nargs="+", metavar="COL", help="the columns to estimate")
    add("--group", metavar="COL", help="the batch column: whole batches are held out")
    add("--model", help="svr (default), bp, pls, or a network such as lstm")
    add("--lags", type=int, metavar="N", help="earlier rows to read too")
    add(
        "--shuffle",
        action="store_true",
        help="split at random: only for rows that are independent",
    )
    _add_shared(sensor)

    predict = commands.add_parser(
        "predict", help="print a saved model's predictions for a file, as CSV"
    )
    predict.add_argument(
        "model", metavar="MODEL", help="a folder such as results/model"
    )
    predict.add_argument("file", metavar="FILE")
    predict.add_argument(
        "--out", type=Path, metavar="CSV", help="write to this file instead"
    )
    _add_reading(predict)
    return parser


def _course(folder: Path, no_open: bool) -> int:
    from ssa_lib.course import copy_course

    print(
        f"Copied {len(copy_course(folder))} files to {folder}. Files already there were left as they are."
    )
    lab = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--LabApp.default_url=/lab/tree/00-start-here.ipynb",
    ]
    return 0 if no_open else subprocess.call(lab, cwd=folder)


def _predict(
    model: str, file: str, reading: dict[str, Any], out: Path | None = None
) -> int:
    from ssa_lib.tables import write_csv

    if out and out.resolve() == Path(file).resolve():
        raise InputError(
            f"--out {out} is the input file: predictions would replace it, so choose another name."
        )
    write_csv(
        ssa_lib.load(model).predict(ssa_lib.read_table(file, **reading)),
        out or sys.stdout,
    )
    return 0


def _report(
    template: str,
    reading: dict[str, Any],
    out: Path,
    file: str | None = None,
    **given: Any,
) -> int:
    settings = {name: given.pop(name) for name in _MAIN_SETTINGS if name in given}
    if file is not None:
        from ssa_lib.tables import target_column

        frame = ssa_lib.read_table(
            file, **reading
        )  # the commonest mistakes need not wait for a kernel
        if "target" not in settings:
            raise InputError(
                f"--target is missing: name one of {', '.join(map(repr, frame.columns[:50]))}."
            )
        for name in (
            settings["target"] if template == "sensor" else [settings["target"]]
        ):
            target_column(frame, name)
        settings["file"] = str(Path(file).absolute())
    from ssa_lib.reports import write_report

    print(
        write_report(
            template, settings | {"reading": reading, "options": given}, out, keep=file
        ),
        end="",
    )
    print(f"Report: {out / 'report.html'}")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        given = vars(_parser().parse_args(argv))
        command = given.pop("command")
        if command == "course":
            return _course(**given)
        reading = {name: given.pop(name) for name in _READING if name in given}
        return (
            _predict(reading=reading, **given)
            if command == "predict"
            else _report(command, reading, **given)
        )
    except (InputError, OSError) as error:
        print("ssa-lib: error:", *str(error).split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        logging.getLogger(
            "asyncio"
        ).disabled = True  # or it prints the traceback of the abandoned cell at exit
        print("ssa-lib: interrupted.", file=sys.stderr)
        return 130
