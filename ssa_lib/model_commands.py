"""The commands that work on a saved model: `predict`, `update` and `importance`."""

import io
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import ssa_lib
from ssa_lib.arguments import take, take_laboratory, take_reading
from ssa_lib.console import leave_code_page
from ssa_lib.errors import InputError
from ssa_lib.pipeline.model_files import load
from ssa_lib.saving.predictions import save_file, save_predictions
from ssa_lib.sensors.sensor import SoftSensor
from ssa_lib.tables import find_column, join_lab_file, write_csv

_FIGURE_KINDS = (".png", ".svg", ".pdf")
_PANEL_WIDTH = 8  # inches
_PANEL_HEIGHT = 3


def _read_for(model: Any, file: str, reading: dict[str, Any]) -> pd.DataFrame:
    """A file, read as the model's own was unless `reading` says otherwise."""
    remembered = dict(model.reading_)
    if "dayfirst" in reading or "date_format" in reading:
        take(remembered, ["dayfirst", "date_format"])  # one would overrule the other
    return ssa_lib.read_table(file, **remembered | reading)


def _require_picture(path: Path | None) -> None:
    if path and path.suffix.lower() not in _FIGURE_KINDS:
        kinds = ", ".join(_FIGURE_KINDS)
        raise InputError(f"--figure {path} is no picture: end it in one of {kinds}.")


def _draw(plot: Callable[..., Any], targets: Sequence[Any], path: Path) -> None:
    """A panel for each target."""
    from matplotlib.figure import Figure

    ssa_lib.plots.use_style()
    figure = Figure(figsize=(_PANEL_WIDTH, _PANEL_HEIGHT * len(targets)))
    for number, target in enumerate(targets, start=1):
        plot(target, figure.add_subplot(len(targets), 1, number))
    save_file(figure.savefig, path, "--figure")


def _print_csv(table: pd.DataFrame, **options: Any) -> None:
    text = io.StringIO()
    write_csv(table, text, **options)
    if not text.getvalue().isascii():
        leave_code_page(sys.stdout, "utf-8-sig")  # Excel needs the byte-order mark
    print(text.getvalue(), end="", flush=True)


def update(folder: str, file: str, figure: Path | None = None, **given: Any) -> None:
    """Give a model newer rows, and save it in its place."""
    reading = take_reading(given)
    laboratory = take_laboratory(given)
    model = load(folder)
    is_sensor = isinstance(model, SoftSensor)
    if (laboratory or figure) and not is_sensor:
        raise InputError(f"{folder} holds a forecaster: leave out --lab and --figure.")
    if given and is_sensor:
        raise InputError(f"{folder} holds a sensor: leave out --overwrite.")
    _require_picture(figure)
    rows = _read_for(model, file, reading)
    n_rows = len(rows)
    if laboratory:
        rows = join_lab_file(rows, model.targets_, model.settings_.group, **laboratory)
    model.update(rows, **given)
    leave_code_page(sys.stdout)
    if figure:
        if targets := list(model.drift()["target"].unique()):
            _draw(partial(ssa_lib.plots.drift, model), targets, figure)
        else:
            print(f"{figure} is not drawn: there is no laboratory value yet.")
    model.save(folder)
    print(f"{folder} has taken {n_rows:,} rows.")
    if not is_sensor:
        print(f"Its last reading is now at {model.readings_.index[-1]}.")
    else:
        for target, results in model.drift().groupby("target", sort=False):
            held = results["measured"].between(results["lower"], results["upper"])
            print(
                f"{target}: {len(results):,} laboratory values so far, "
                f"{held.mean():.0%} of them within their intervals. "
                f"The bias at the last sample was {results['bias'].iloc[-1]:+.4g}."
            )


def predict(
    folder: str, file: str | None = None, out: Path | None = None, **given: Any
) -> None:
    """Print or write a model's predictions. The model does not change."""
    reading = take_reading(given)
    if out and file and out.resolve() == Path(file).expanduser().resolve():
        raise InputError(
            f"--out {out} is the input file: predictions would replace it, "
            "so choose another name."
        )
    model = load(folder)
    is_sensor = isinstance(model, SoftSensor)
    if is_sensor and (given or not file):
        raise InputError(
            f"{folder} holds a sensor: give a FILE, and no --quantiles or --issued-on."
        )
    rows = _read_for(model, file, reading | {"sort": not is_sensor}) if file else None
    table = model.predict(rows, **given)
    endings = [list(table.columns)]
    if is_sensor:  # release 0.1.0 wrote no intervals
        endings.append([*model.targets_, table.columns[-1]])
    if is_sensor and rows is not None and model.settings_.group is not None:
        with suppress(InputError):  # a sensor without lags can do without batches
            batch = find_column(rows, model.settings_.group)
            table.insert(0, batch, rows[batch].array, allow_duplicates=True)
    if out:
        save_predictions(table, out, endings)
        if not is_sensor:
            first, last = table.index[[0, -1]]
            print(f"{out} has the forecast for {first} to {last}.", file=sys.stderr)
    else:
        _print_csv(table)


def importance(folder: str, figure: Path | None = None) -> None:
    """Print, and perhaps draw, how far each input moves a model's predictions."""
    _require_picture(figure)
    model = load(folder)
    table = model.importance()
    if table.empty:
        raise InputError(f"{folder} reads only its target: there is no input to rank.")
    if figure:
        targets = list(table["target"].unique())
        _draw(partial(ssa_lib.plots.importance, model), targets, figure)
    _print_csv(table, index=False)
