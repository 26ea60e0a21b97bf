"""The `ssa-lib` command. `forecast`, `sensor` and `experiment` each run a template.

Each command imports what it needs, so that `--help` answers at once.
"""

import math
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import ssa_lib
from ssa_lib.arguments import parser, take, take_laboratory, take_reading
from ssa_lib.console import leave_code_page
from ssa_lib.errors import InputError
from ssa_lib.imports import lasting_imports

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
_ON_A_MODEL = ("predict", "update", "importance")
_FAILED = 2  # as argparse exits
_INTERRUPTED = 130  # as a shell reports Ctrl-C


def _course(folder: Path, no_open: bool) -> int:
    from ssa_lib.course import copy_course

    copied = copy_course(folder)
    leave_code_page(sys.stdout)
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


def _ask_for_target(file: str, reading: dict[str, Any]) -> None:
    from ssa_lib.tables.columns import MAX_LISTED

    frame = ssa_lib.read_table(file, **reading)
    choices = ", ".join(map(repr, frame.columns[:MAX_LISTED]))
    raise InputError(f"--target is missing: name one of {choices}.")


def _take_experiment(options: dict[str, Any], out: Path) -> dict[str, Any]:
    """The template itself writes to a scratch folder, where runs would be lost."""
    if "birds" in options:
        options["options"] = {"n_birds": options.pop("birds")}
    usual = {"storage": str(out.absolute() / "runs")}
    return usual | take(options, ["models", "seeds", "n_jobs", "storage"])


def _report(
    template: str,
    reading: dict[str, Any],
    out: Path,
    file: str | None = None,
    **options: Any,
) -> None:
    from ssa_lib.reports import write_report

    settings = take(options, _MAIN_SETTINGS)
    if template == "experiment":
        settings |= _take_experiment(options, out)
    if "bounds" in options:  # a notebook has no way to write inf as a plain value
        bounds = options["bounds"]
        options["bounds"] = [None if math.isinf(each) else each for each in bounds]
    if laboratory := take_laboratory(options):
        settings["laboratory"] = laboratory
    if file is not None:
        if not laboratory and "target" not in settings:
            _ask_for_target(file, reading)
        settings["file"] = str(Path(file).expanduser().absolute())
    elif reading or laboratory:
        flag = next(iter(reading | laboratory)).replace("_", "-")
        raise InputError(f"--{flag} needs a FILE: put it straight after `{template}`.")
    settings |= {"reading": reading, "options": options}
    verdict = write_report(template, settings, out)
    leave_code_page(sys.stdout)
    print(verdict, end="")
    print(f"Report: {out / 'report.html'}")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    leave_code_page(sys.stderr)
    try:
        given = vars(parser().parse_args(argv))
        command = given.pop("command")
        if command == "course":
            return _course(**given)
        if command in _ON_A_MODEL:
            with lasting_imports():
                from ssa_lib import model_commands

            getattr(model_commands, command)(**given)
        else:
            _report(command, take_reading(given), **given)
    except (InputError, OSError) as error:
        print("ssa-lib: error:", *str(error).split(), file=sys.stderr)
        return _FAILED
    except KeyboardInterrupt:
        print("ssa-lib: interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 0
