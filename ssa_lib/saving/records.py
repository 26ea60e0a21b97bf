"""Telling ssa-lib's files from the user's, by a record of what was written.

A record holds checksums, so a file that has since been edited is the user's.
"""

import hashlib
import json
import re
from pathlib import Path

from ssa_lib.saving.models import MANIFEST, is_manifest

RECORD = ".ssa-lib.json"
Record = dict[Path, list[str]]  # a relative name, and the checksums written under it

# Release 0.1.0 kept no record. Its results are known by what each file says.
_UNRECORDED_MODEL = Path("model", MANIFEST)
_UNRECORDED_RESULTS = {
    "forecast.csv": rb"\A.*,forecast,lower,upper\r?\n",
    "backtest.csv": rb"\Aorigin,time,actual,forecast\r?\n",
    "scores.csv": rb"\A.*model,(rmse,mse,mae,r2,skill|target,rmse,mae,r2,mse,mape)",
    "trials.csv": rb"\A.*number,value,datetime_start,datetime_complete,duration,",
    "predictions.csv": rb"\A.*,batch,regime,segment,target,actual,tuned,",
    "report.html": rb"<title>ssa-lib (forecast|sensor) report</title>",
    "report.ipynb": rb'"input_path": ".*templates[/\\]+(forecast|sensor)\.ipynb"',
}


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_record(path: Path, record: Record) -> None:
    """Write a record as JSON."""
    plain = {name.as_posix(): checksums for name, checksums in record.items()}
    path.write_text(json.dumps(plain, indent=1), encoding="utf-8")


def read_record(path: Path) -> Record:
    """A record's entries for its own folder. A damaged one vouches for nothing."""
    try:
        plain = json.loads(path.read_bytes())
        record = {Path(name): list(checksums) for name, checksums in plain.items()}
    except (OSError, ValueError, AttributeError, TypeError):
        return {}
    return {
        name: checksums
        for name, checksums in record.items()
        if not name.anchor and ".." not in name.parts
    }


def unedited(folder: Path, record: Record) -> set[Path]:
    """The names in a record whose files are as ssa-lib wrote them."""
    return {
        name
        for name, checksums in record.items()
        if (folder / name).is_file() and checksum(folder / name) in checksums
    }


def earlier_run(folder: Path) -> set[Path]:
    """The relative names of the tables and reports of the run that `folder` holds."""
    if (folder / RECORD).exists():
        names = unedited(folder, read_record(folder / RECORD))
        return {name for name in names if not is_manifest(folder / name)}
    if not is_manifest(folder / _UNRECORDED_MODEL):
        return set()
    return {
        Path(name)
        for name, sign in _UNRECORDED_RESULTS.items()
        if (folder / name).is_file() and re.search(sign, (folder / name).read_bytes())
    }
