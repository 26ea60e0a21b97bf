"""Changing a folder by renames, which a full disk or a kill cannot leave half done."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from ssa_lib.errors import InputError

Move = tuple[Path, Path]  # from, to


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden, temporary folder on the disk of `folder`, which need not exist yet."""
    folder = folder.absolute()
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(
            f"{nearest} is a file: results need a folder, so choose another name."
        )
    with tempfile.TemporaryDirectory(
        prefix=".ssa-lib-", dir=nearest, ignore_cleanup_errors=True
    ) as name:
        yield Path(name)


def move_all(moves: Iterable[Move]) -> None:
    """Make the moves in order. If one fails or is interrupted, undo the others."""
    with ExitStack() as undo:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            spare = source.with_name(f"{source.name}.replaced")
            if destination.exists():
                shutil.copy2(destination, spare)
            undo.callback(_move_back, source, destination, spare)
            os.replace(source, destination)
        undo.pop_all()


def _move_back(source: Path, destination: Path, spare: Path) -> None:
    if source.exists():
        return  # the move never happened
    if spare.exists():
        os.replace(spare, destination)
    else:
        os.replace(destination, source)


def copy_files(names: Iterable[Path], source: Path, destination: Path) -> None:
    """Copy the files with these relative names from one folder to another."""
    destination.mkdir(exist_ok=True)
    for name in names:
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / name, destination / name)


def keep_copy(names: Iterable[Path], source: Path, folder: Path, label: str) -> Path:
    """Copy files to a new, dated subfolder of `folder`. It appears whole, or never."""
    name = f"{label}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    with staging(folder) as stage:
        copy_files(names, source, stage / name)
        move_all([(stage / name, folder / name)])
    return folder / name


def write_failure(place: Path, error: OSError) -> str:
    """Why `place` could not be written, and the remedy."""
    if isinstance(error, PermissionError):
        remedy = "close any program that has it open, such as Excel"
    else:
        remedy = "free some space on the disk"
    return f"Cannot write {place} ({error}): {remedy}, or choose another place."
