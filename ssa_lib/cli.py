"""The `ssa-lib` command. `forecast` and `sensor` fill in a template and run it.

Each command imports what it needs, so that `--help` answers at once.
"""

import codecs
import io
import logging
import math
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import ssa_lib
from ssa_lib.arguments import LABORATORY, READING, parser
from ssa_lib.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# A template has a line for each of these. Other arguments go in its `options`.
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
_FIRST_LESSON = "--LabApp.default_url=/lab/tree/00-start-here.ipynb"
_FIGURE_KINDS = (".png", ".svg", ".pdf")
_PANEL_WIDTH = 8  # inches
_PANEL_HEIGHT = 3
_FAILED = 2  # as argparse exits
_INTERRUPTED = 130  # as a shell reports Ctrl-C


def _leave_code_page(stream: TextIO, encoding: str = "utf-8") -> None:
    """Windows gives redirected output a code page, which cannot hold every name."""
    if isinstance(stream, io.TextIOWrapper):
        in_code_page = codecs.lookup(stream.encoding).name != "utf-8"
        if in_code_page:
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _take(given: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Move those of `names` that were given into a dict of their own."""
    return {name: given.pop(name) for name in names if name in given}


def _take_reading(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that were given for `read_table`."""
    reading = _take(given, READING)
    if "where" in reading:
        labels = dict(reading["where"])
        if len(labels) < len(reading["where"]):
            raise InputError("--where names a column twice: give one label a column.")
        reading["where"] = labels
    return reading


def _course(folder: Path, no_open: bool) -> int:
    from ssa_lib.course import copy_course

    copied = copy_course(folder)
    _leave_code_page(sys.stdout)
    print(f"Copied {len(copied)} files to {folder}.", end=" ")
    print("Files already there were left as they are.", flush=True)
    if no_open:
        return 0
    command = [sys.executable, "-m", "jupyterlab", _FIRST_LESSON]
    lab = subprocess.Popen(command, cwd=folder)
    while True:
        # Jupyter gets the same Ctrl-C, and asks before it shuts down.
        with suppress(KeyboardInterrupt):
            return lab.wait()


def _take_laboratory(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that were given for `join_lab_file`."""
    laboratory = _take(given, LABORATORY)
    if laboratory and not {"lab", "sampled"} <= laboratory.keys():
        raise InputError(
            f"--{next(iter(laboratory))} is not enough: "
            "name the laboratory's file with --lab, and its times with --sampled."
        )
    return laboratory


def _read_for(model: Any, file: str, reading: dict[str, Any]) -> "pd.DataFrame":
    """A file, read as the model's own was unless `reading` says otherwise."""
    remembered = dict(model.reading_)
    if "dayfirst" in reading or "date_format" in reading:
        _take(remembered, ["dayfirst", "date_format"])  # one would overrule the other
    return ssa_lib.read_table(file, **remembered | reading)


def _draw_drift(sensor: Any, path: Path) -> None:
    """A panel for each target that has had a laboratory value."""
    from matplotlib.figure import Figure

    from ssa_lib.saving.predictions import save_file

    targets = sensor.drift()["target"].unique()
    if not len(targets):
        print(f"{path} is not drawn: there is no laboratory value yet.")
        return
    ssa_lib.plots.use_style()
    figure = Figure(figsize=(_PANEL_WIDTH, _PANEL_HEIGHT * len(targets)))
    for number, target in enumerate(targets, start=1):
        ssa_lib.plots.drift(sensor, target, figure.add_subplot(len(targets), 1, number))
    save_file(figure.savefig, path, "--figure")


def _update(
    reading: dict[str, Any],
    folder: str,
    file: str,
    figure: Path | None = None,
    **others: Any,
) -> None:
    from ssa_lib.tables import join_lab_file

    laboratory = _take_laboratory(others)
    model = ssa_lib.load(folder)
    is_sensor = isinstance(model, ssa_lib.SoftSensor)
    if (laboratory or figure) and not is_sensor:
        raise InputError(f"{folder} holds a forecaster: leave out --lab and --figure.")
    if figure and figure.suffix.lower() not in _FIGURE_KINDS:
        kinds = ", ".join(_FIGURE_KINDS)
        raise InputError(f"--figure {figure} is no picture: end it in one of {kinds}.")
    rows = _read_for(model, file, reading)
    n_rows = len(rows)
    if laboratory:
        rows = join_lab_file(rows, model.targets_, model.settings_.group, **laboratory)
    model.update(rows)
    _leave_code_page(sys.stdout)
    if figure:
        _draw_drift(model, figure)
    model.save(folder)
    print(f"{folder} has taken {n_rows:,} rows.")
    if is_sensor:
        for target, results in model.drift().groupby("target", sort=False):
            held = results["measured"].between(results["lower"], results["upper"])
            print(
                f"{target}: {len(results):,} laboratory values so far, "
                f"{held.mean():.0%} of them within their intervals. "
                f"The bias at the last sample was {results['bias'].iloc[-1]:+.4g}."
            )


def _predict(
    reading: dict[str, Any], folder: str, file: str, out: Path | None = None
) -> None:
    from ssa_lib.saving.predictions import save_predictions
    from ssa_lib.tables import find_column, write_csv

    if out and out.resolve() == Path(file).expanduser().resolve():
        raise InputError(
            f"--out {out} is the input file: predictions would replace it, "
            "so choose another name."
        )
    model = ssa_lib.load(folder)
    is_sensor = isinstance(model, ssa_lib.SoftSensor)
    rows = _read_for(model, file, reading | {"sort": not is_sensor})
    table = model.predict(rows)
    endings = [list(table.columns)]
    if is_sensor:  # release 0.1.0 wrote no intervals
        endings.append([*model.targets_, table.columns[-1]])
    if is_sensor and model.settings_.group is not None:
        with suppress(InputError):  # a sensor without lags can do without batches
            batch = find_column(rows, model.settings_.group)
            table.insert(0, batch, rows[batch].array, allow_duplicates=True)
    if out:
        save_predictions(table, out, endings)
        return
    text = io.StringIO()
    write_csv(table, text)
    if not text.getvalue().isascii():
        _leave_code_page(sys.stdout, "utf-8-sig")  # Excel needs the byte-order mark
    print(text.getvalue(), end="", flush=True)


def _check_file(file: str, reading: dict[str, Any], target: Any) -> None:
    """Refuse the commonest mistakes without waiting for a kernel."""
    from ssa_lib.tables.columns import MAX_LISTED, target_column

    frame = ssa_lib.read_table(file, **reading)
    if target is None:
        choices = ", ".join(map(repr, frame.columns[:MAX_LISTED]))
        raise InputError(f"--target is missing: name one of {choices}.")
    for name in target if isinstance(target, list) else [target]:
        target_column(frame, name)


def _report(
    template: str,
    reading: dict[str, Any],
    out: Path,
    file: str | None = None,
    **options: Any,
) -> None:
    from ssa_lib.reports import write_report

    settings = _take(options, _MAIN_SETTINGS)
    if "bounds" in options:  # a notebook has no way to write inf as a plain value
        bounds = options["bounds"]
        options["bounds"] = [None if math.isinf(each) else each for each in bounds]
    if laboratory := _take_laboratory(options):
        settings["laboratory"] = laboratory
    if file is not None:
        if not laboratory:
            _check_file(file, reading, settings.get("target"))
        settings["file"] = str(Path(file).expanduser().absolute())
    elif reading or laboratory:
        flag = next(iter(reading | laboratory)).replace("_", "-")
        raise InputError(f"--{flag} needs a FILE: put it straight after `{template}`.")
    settings |= {"reading": reading, "options": options}
    verdict = write_report(template, settings, out)
    _leave_code_page(sys.stdout)
    print(verdict, end="")
    print(f"Report: {out / 'report.html'}")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    _leave_code_page(sys.stderr)
    try:
        given = vars(parser().parse_args(argv))
        command = given.pop("command")
        if command == "course":
            return _course(**given)
        reading = _take_reading(given)
        if command == "predict":
            _predict(reading, **given)
        elif command == "update":
            _update(reading, **given)
        else:
            _report(command, reading, **given)
    except (InputError, OSError) as error:
        print("ssa-lib: error:", *str(error).split(), file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        # Or asyncio prints the traceback of the abandoned cell at exit.
        logging.getLogger("asyncio").disabled = True
        print("ssa-lib: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 0
