"""Writing a folder of results so that a failure leaves the earlier ones whole."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ssa_lib.errors import InputError

# A saved model is a manifest and a folder of parts, which has a new name each time.
# The manifest is moved last, so one rename takes a folder from one model to the next.
MANIFEST = "model.json"
_PARTS_NAME = re.compile(r"parts-[0-9a-f]{12}")
_FORMAT_1_PART = "arrays.npz"


def new_parts_name() -> str:
    """A name for a model's folder of parts that no earlier save has used."""
    return f"parts-{secrets.token_hex(6)}"


@contextmanager
def replacing(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch folder whose files go to `folder`, but only if the block succeeds."""
    folder = Path(folder).absolute()
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir():
        raise InputError(
            f"{nearest} is a file: results need a folder, so choose another name."
        )
    with tempfile.TemporaryDirectory(prefix=".ssa-lib-", dir=nearest) as name:
        scratch = Path(name)
        yield scratch
        files = [path for path in scratch.rglob("*") if path.is_file()]
        for file in sorted(files, key=lambda file: file.name == MANIFEST):
            destination = folder / file.relative_to(scratch)
            destination.parent.mkdir(parents=True, exist_ok=True)
            outdated = _outdated_parts(file, destination)
            file.replace(destination)
            for path in outdated:
                _remove(path)


def _outdated_parts(file: Path, destination: Path) -> list[Path]:
    """If `file` is a manifest, the parts of the model that it is about to replace."""
    if file.name != MANIFEST or not destination.exists():
        return []
    earlier = destination.parent.iterdir()
    parts = [path for path in earlier if _PARTS_NAME.fullmatch(path.name)]
    outdated = [path for path in parts if not (file.parent / path.name).exists()]
    with destination.open("rb") as manifest:
        if manifest.read(20).startswith(b'{"format": 1, "kind"'):
            outdated.append(destination.parent / _FORMAT_1_PART)
    return outdated


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)  # the new model is already whole
    else:
        path.unlink(missing_ok=True)
