"""A folder of finished runs, from which an experiment resumes.

A run is filed under a checksum of all that it depends on. So one with other data,
settings or code is never found, and an experiment can gain seeds or models. The
runs of a model with the user's own code are not kept, since an edit could go unseen.
"""

import json
import os
from pathlib import Path

import pandas as pd

from ssa_lib.errors import InputError, one_line
from ssa_lib.experiments.entries import Entry
from ssa_lib.experiments.fingerprints import (
    checksum,
    holds_own_code,
    kit_checksum,
    versions,
)
from ssa_lib.experiments.runs import Run
from ssa_lib.pipeline.packing import Packer, Unpacker
from ssa_lib.saving.moves import staging

_DOCUMENT = "run.json"
_CHECKSUM_DIGITS = 24  # Windows allows a whole path only 260 characters


class Store:
    """With no `folder`, it holds nothing and keeps nothing."""

    def __init__(
        self,
        folder: str | os.PathLike[str] | None,
        frame: pd.DataFrame,
        entries: list[Entry],
    ) -> None:
        self.folder = None
        self._checksums: dict[str, str] = {}
        if folder is None:
            return
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"storage={folder!r} is not allowed: name a folder.")
        self.folder = Path(folder).expanduser().absolute()
        _require_writable(self.folder)
        shared = [checksum(frame), kit_checksum()]
        for entry in entries:
            if not holds_own_code(entry.settings):
                self._checksums[entry.name] = _checksum(entry, shared)

    def keeps(self, name: str) -> bool:
        """Whether this model's runs are kept."""
        return name in self._checksums

    def _place(self, name: str, seed: int) -> Path | None:
        if self.folder is None or not self.keeps(name):
            return None
        return self.folder / f"{self._checksums[name]}-seed-{seed}"

    def get(self, name: str, seed: int) -> Run | None:
        """The run, if it has been done."""
        place = self._place(name, seed)
        if place is None or not place.exists():
            return None
        try:
            packed = json.loads((place / _DOCUMENT).read_bytes())
            return Run(**Unpacker(place, trusted=[]).read(packed))
        except Exception as error:  # whatever a damaged file makes its reader raise
            raise InputError(
                f"{place} is damaged ({one_line(error)}): "
                "delete that folder, and its run is done again."
            ) from error

    def put(self, name: str, seed: int, run: Run) -> None:
        """A run's folder appears whole, or never."""
        place = self._place(name, seed)
        if place is None:
            return
        place.parent.mkdir(parents=True, exist_ok=True)
        with staging(place.parent) as stage:
            new = stage / place.name
            new.mkdir()
            packed = Packer(new).write(vars(run))
            (new / _DOCUMENT).write_text(json.dumps(packed), encoding="utf-8")
            if not place.exists():  # two names may stand for the same estimator
                new.rename(place)


def _checksum(entry: Entry, shared: list[str]) -> str:
    kind = type(entry.estimator)
    parts = [kind, entry.settings, versions(entry.is_keras), shared]
    return checksum(parts)[:_CHECKSUM_DIGITS]


def _require_writable(folder: Path) -> None:
    try:
        with staging(folder):
            pass
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error.strerror}): "
            "choose another storage= (--storage)."
        ) from error
