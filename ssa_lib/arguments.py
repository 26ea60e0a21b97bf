"""The arguments of the `ssa-lib` command."""

import argparse
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import ssa_lib
from ssa_lib.errors import InputError

# The arguments that go to `read_table`.
READING = (
    "time",
    "sheet",
    "header",
    "dayfirst",
    "date_format",
    "decimal",
    "separator",
    "encoding",
    "timezone",
    "hour_25",
    "day_start",
    "missing",
    "where",
    "step",
)
LABORATORY = ("lab", "sampled", "reported")  # and those that go to `join_lab_file`


class _Parser(argparse.ArgumentParser):
    """Fails on one line, and leaves out what was not given: defaults have one home."""

    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, **options)
        # Before Python 3.14, argparse takes -1e30 and -99,9 for flags.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}: see {self.prog} --help.")


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _number_or_text(value: str) -> float | str:
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return value


def _condition(text: str) -> tuple[str, str]:
    """COL=VALUE as a pair. The value stays text, since 01 and 1.10 may be labels."""
    column, equals, value = text.partition("=")
    if not (column and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not COL=VALUE, such as store=1")
    return column, value


def _add_reading(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("reading the file")
    add = group.add_argument
    add(
        "--time",
        action="append",
        metavar="COL",
        help="the time column; give it twice for a date and a clock",
    )
    add("--sheet", help="a workbook's sheet")
    add("--header", type=int, metavar="N", help="the line of column names, from 0")
    add("--dayfirst", action="store_true", help="01/02/2020 is in February")
    add(
        "--monthfirst",
        action="store_false",
        dest="dayfirst",
        help="01/02/2020 is in January",
    )
    add("--date-format", metavar="FORMAT", help='such as "%%d %%m %%Y %%H:%%M"')
    add("--day-start", metavar="HH:MM", help="of a day that passes midnight, as 08:00")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
    add("--separator", metavar="CHAR", help="what parts the columns")
    add("--encoding", help="such as cp1252 or big5")
    add("--timezone", help="where the clock was, such as Europe/Berlin")
    add(
        "--hour-25",
        choices=["repeated", "last"],
        help="which hour of the 25-hour day has that number",
    )
    add(
        "--missing",
        action="extend",
        nargs="*",
        type=_number_or_text,
        metavar="VALUE",
        help="values that mean no reading, such as -200; with no value, there are none",
    )
    add(
        "--where",
        action="extend",
        nargs="+",
        type=_condition,
        metavar="COL=VALUE",
        help="keep the rows with this label, such as store=1",
    )
    add("--step", help="take means over a longer step, such as 1h")


def _add_shared(command: argparse.ArgumentParser) -> None:
    """What every command that writes a report takes."""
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
    add(
        "--jobs",
        type=int,
        dest="n_jobs",
        metavar="N",
        help="workers (default: one a core; for one search, up to 4)",
    )
    add(
        "--out",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="where the files go (default: results)",
    )
    _add_reading(command)


def _add_one_search(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--optimizer", help="guided (default), ssa, issa, woa, pso, random or tpe")
    add("--seed", type=int, metavar="N", help="default: 0")
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="start no trial after this time",
    )
    add(
        "--storage",
        type=_absolute,
        metavar="DB",
        help="a log to resume the search from",
    )


def _add_course(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "folder",
        nargs="?",
        type=Path,
        default=Path("course"),
        metavar="DIR",
        help="default: course",
    )
    add("--no-open", action="store_true", default=False, help="only copy")


def _add_quantiles(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--quantiles",
        nargs="+",
        type=float,
        metavar="LEVEL",
        help="further columns of the forecast, such as 0.1 0.9",
    )


def _add_schedule(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--gap", type=int, metavar="N", help="steps to skip after the last reading")
    add("--issued-at", metavar="HH:MM", help="the time of day of a daily forecast")
    add(
        "--test-from",
        type=_number_or_text,
        metavar="DATE",
        help="the first time to test on, such as 2012-10-28",
    )


def _add_forecasting(command: argparse.ArgumentParser) -> None:
    """What `forecast` and `experiment` both take."""
    add = command.add_argument
    add("--target", metavar="COL", help="the column to forecast")
    add(
        "--horizon",
        type=int,
        metavar="N",
        help="steps ahead (default: 1; for the bundled table, 24)",
    )
    _add_schedule(command)
    add(
        "--known",
        nargs="+",
        metavar="COL",
        help="columns known in advance, with their coming values in FILE",
    )
    add("--holidays", metavar="COUNTRY", help="such as CN, US or DE-BY")
    add(
        "--bounds",
        nargs=2,
        type=float,
        metavar=("LOW", "HIGH"),
        help="the lowest and highest possible values; -inf or inf for none",
    )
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
    _add_shared(command)


def _add_forecast(command: argparse.ArgumentParser) -> None:
    _add_forecasting(command)
    _add_quantiles(command)
    command.add_argument(
        "--network",
        help="lstm, cnn-lstm, gru, bilstm or attention, in place of the blend",
    )
    _add_one_search(command)


def _add_experiment(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--models",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="such as ISSA-CNN-LSTM, ISSA-CNN-LSTM-no-cauchy, WOA-GRU or blend; with "
        "no optimiser in front, as in LSTM or boosting, a model is untuned. The others "
        "are compared with the first (default: three tuned CNN-LSTMs, an untuned one, "
        "and boosting)",
    )
    add("--seeds", type=int, metavar="N", help="runs of every model (default: 7)")
    add("--birds", type=int, metavar="N", help="of every flock (default: by --trials)")
    _add_forecasting(command)
    add(
        "--storage",
        type=_absolute,
        metavar="DIR",
        help="the finished runs, to resume from (default: runs, inside --out)",
    )


def _add_sensor(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--target", nargs="+", metavar="COL", help="the columns to estimate")
    add("--group", metavar="COL", help="the batch column: whole batches are held out")
    add("--model", help="svr, bp, pls or a network such as lstm, in place of the blend")
    add(
        "--lags", type=int, metavar="N", help="earlier rows to read (default: searched)"
    )
    add(
        "--shuffle",
        action="store_true",
        help="split at random: only for rows that are independent",
    )
    _add_laboratory(command)
    _add_shared(command)
    _add_one_search(command)


def _add_laboratory(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("a separate laboratory file").add_argument
    add("--lab", type=_absolute, metavar="FILE", help="a row for each result")
    add("--sampled", metavar="COL", help="when each sample was taken")
    add("--reported", metavar="COL", help="when its result was known")


def _add_update(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("folder", metavar="MODEL", help="a folder such as results/model")
    add("file", metavar="FILE", help="newer rows, with any laboratory values")
    add("--figure", type=Path, metavar="PNG", help="draw a sensor's drift in this file")
    add(
        "--overwrite",
        action="store_true",
        help="first forget all that a forecaster holds from FILE's first row on",
    )
    _add_laboratory(command)
    _add_reading(command)


def _add_predict(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("folder", metavar="MODEL", help="a folder such as results/model")
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="read as the model's own file was; without it, a forecaster's own rows",
    )
    add("--out", type=Path, metavar="CSV", help="write to this file instead")
    add("--issued-on", metavar="DATE", help="the day of issue of a daily forecast")
    _add_quantiles(command)
    _add_reading(command)


def _add_importance(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("folder", metavar="MODEL", help="a folder such as results/model")
    add("--figure", type=Path, metavar="PNG", help="draw it in this file too")


def parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    top = _Parser(
        prog="ssa-lib",
        description="Tune forecasters and soft sensors with sparrow search.",
    )
    top.add_argument("--version", action="version", version=ssa_lib.__version__)
    add = top.add_subparsers(dest="command", required=True).add_parser
    _add_course(add("course", help="copy the lessons to a folder and open JupyterLab"))
    _add_forecast(add("forecast", help="tune a forecaster and write its report"))
    _add_sensor(add("sensor", help="tune a soft sensor and write its report"))
    _add_experiment(add("experiment", help="compare several forecasters, for a thesis"))
    _add_predict(add("predict", help="print a saved model's predictions, as CSV"))
    _add_update(add("update", help="give a saved model newer rows, and save it again"))
    _add_importance(add("importance", help="rank a saved model's inputs, as CSV"))
    return top


def take(given: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Move those of `names` that were given into a dict of their own."""
    return {name: given.pop(name) for name in names if name in given}


def take_reading(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that were given for `read_table`."""
    reading = take(given, READING)
    if "where" in reading:
        labels = dict(reading["where"])
        if len(labels) < len(reading["where"]):
            raise InputError("--where names a column twice: give one label a column.")
        reading["where"] = labels
    return reading


def take_laboratory(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that were given for `join_lab_file`."""
    laboratory = take(given, LABORATORY)
    if laboratory and not {"lab", "sampled"} <= laboratory.keys():
        raise InputError(
            f"--{next(iter(laboratory))} is not enough: "
            "name the laboratory's file with --lab, and its times with --sampled."
        )
    return laboratory
