"""A saved model's files: a manifest, and a folder of parts with a new name each time.

The manifest is moved last, so one rename takes a folder from one model to the next.
"""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ssa_lib.errors import InputError
from ssa_lib.saving.moves import move_all, staging, write_failure

MANIFEST = "model.json"
_OPENING = re.compile(rb'\{"format": (\d+), "kind": "\w+", "written_by": ')
_OPENING_BYTES = 100
_ARRAYS = "arrays.npz"  # in every folder of parts; in format 1, beside the manifest
_PARTS = re.compile(r"parts-[0-9a-f]{12}")
_PART = re.compile(r"arrays\.npz|[a-z]+-\d+\.\w+")  # such as network-1.keras


def _format(manifest: Path) -> int | None:
    """The format of a manifest, or None if ssa-lib did not write that file."""
    if not manifest.is_file():
        return None
    with manifest.open("rb") as file:
        opening = _OPENING.match(file.read(_OPENING_BYTES))
    return int(opening[1]) if opening else None


def is_manifest(path: Path) -> bool:
    """Whether this is ssa-lib's model.json. Other libraries use the name too."""
    return path.name == MANIFEST and _format(path) is not None


def parts_in(folder: Path) -> list[Path]:
    """The parts of the model in `folder`, and any that a killed save left there."""
    parts = []
    for arrays in folder.glob(f"parts-*/{_ARRAYS}"):
        if _PARTS.fullmatch(arrays.parent.name):
            files = arrays.parent.iterdir()
            parts += [file for file in files if _PART.fullmatch(file.name)]
    if _format(folder / MANIFEST) == 1:
        parts += folder.glob(_ARRAYS)
    return parts


def remove_parts(parts: Iterable[Path]) -> None:
    """Delete a replaced model's parts, and the folders that this leaves empty."""
    for part in parts:
        with suppress(OSError):  # the new model is whole, whatever stays behind
            part.unlink()
            part.parent.rmdir()


@contextmanager
def replacing_model(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Where to write a manifest and its parts. They reach `folder` if all goes well."""
    manifest = folder / MANIFEST
    if os.path.lexists(manifest) and not is_manifest(manifest):
        raise InputError(
            f"{manifest} is not a model that ssa-lib wrote, and saving would replace "
            "it: move it, or choose another folder."
        )
    outdated = parts_in(folder)
    try:
        with staging(folder) as stage:
            parts = stage / f"parts-{secrets.token_hex(6)}"
            parts.mkdir()
            yield stage / MANIFEST, parts
            move_all([(parts, folder / parts.name), (stage / MANIFEST, manifest)])
    except OSError as error:
        reason = write_failure(folder, error)
        raise OSError(f"{reason} Any earlier model there is unchanged.") from error
    remove_parts(outdated)
