"""Writing one file, such as predictions, over our own earlier one or over nothing."""

import io
import shutil
import sys
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from pathlib import Path

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.saving import records
from ssa_lib.saving.moves import keep_copy, move_all, staging, write_failure
from ssa_lib.tables.export import write_csv

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def save_predictions(
    table: pd.DataFrame, path: Path, endings: Iterable[Iterable[Hashable]]
) -> None:
    """A CSV whose columns have one of the `endings` looks like earlier predictions."""
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(
            f"--out {path} names a workbook, but predictions are written as CSV: "
            "end it in .csv, which a spreadsheet opens too."
        )
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout
        write_csv(table, path)
    else:
        looks_ours = any(_has_columns(path, columns) for columns in endings)
        save_file(partial(write_csv, table), path, "--out", looks_ours)


def save_file(
    write: Callable[[Path], None], path: Path, option: str, looks_ours: bool = False
) -> None:
    """Write the file that an `option` names by one rename, with a hidden record of it.

    One with no record is replaced only if it `looks_ours`. Nobody can tell whether it
    was edited, so a copy of it is kept.
    """
    path = path.resolve()
    folder = path.parent
    name = Path(path.name)
    record = folder / f".{name}{records.RECORD}"
    run = records.earlier_run(folder)
    if name in run and len(run) > 1:
        raise InputError(
            f"{path} belongs to the run in its folder, and a folder never mixes two: "
            f"choose another {option}."
        )
    checksums = []
    unrecorded = False
    if path.exists() and (path.is_dir() or path.stat().st_size):
        unrecorded = not record.exists() and looks_ours
        if not (unrecorded or records.unedited(folder, records.read_record(record))):
            raise InputError(
                f"{path} is yours (ssa-lib did not write it, or it was edited since): "
                f"move it, or choose another {option}."
            )
        checksums.append(records.checksum(path))
    try:
        with staging(folder) as stage:
            write(stage / name)
            if path.exists():
                shutil.copymode(path, stage / name)
            # With both checksums, the record is true before the rename and after it.
            checksums.append(records.checksum(stage / name))
            records.write_record(stage / record.name, {name: checksums})
            if unrecorded:
                copy = keep_copy([name], folder, folder, "earlier")
                print(f"The earlier {name} was copied to {copy}", file=sys.stderr)
            move_all([(stage / record.name, record), (stage / name, path)])
    except OSError as error:
        reason = write_failure(path, error)
        raise OSError(f"{reason} Any earlier file there is unchanged.") from error


def _has_columns(path: Path, columns: Iterable[Hashable]) -> bool:
    """Whether the header of a CSV ends in these columns."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        header = file.readline()
    ending = io.StringIO()
    write_csv(pd.DataFrame(columns=list(columns)), ending)
    return header.endswith(ending.getvalue())
