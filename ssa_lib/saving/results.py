"""Replacing one run's folder of results by the next, so that neither can be lost."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ssa_lib.errors import InputError
from ssa_lib.saving import records
from ssa_lib.saving.models import MANIFEST, is_manifest, parts_in, remove_parts
from ssa_lib.saving.moves import copy_files, keep_copy, move_all, staging, write_failure
from ssa_lib.saving.records import RECORD

_SHARED = [f"model/{MANIFEST}", "scores.csv", "trials.csv"]
TEMPLATE_FILES = {
    "forecast": [*_SHARED, "forecast.csv", "backtest.csv"],
    "sensor": [*_SHARED, "predictions.csv"],
    "experiment": [
        *("scores.csv", "runs.csv", "predictions.csv", "convergence.csv"),
        *("squared_errors.csv", "tables.tex", "methods.txt", "experiment.docx"),
        *("convergence.pdf", "predictions.pdf", "scatter.pdf", "errors.pdf"),
        *("convergence.svg", "predictions.svg", "scatter.svg", "errors.svg"),
    ],
}


def require_replaceable(
    folder: str | os.PathLike[str],
    names: Iterable[str | Path],
    source: str | os.PathLike[str] | None = None,
) -> None:
    """Refuse a folder where writing `names` would fail, or harm a file of the user's.

    `source` is the file that the run reads, which must outlast it.
    """
    folder = Path(folder)
    earlier = records.earlier_run(folder)
    names = [Path(name) for name in names]
    replaced = [(folder / name).resolve() for name in (*earlier, *names)]
    if source is not None and Path(source).expanduser().resolve() in replaced:
        raise InputError(
            f"{source} has the name of a result in {folder}, which would replace it: "
            "choose another --out (out=)."
        )
    _require_ours(folder, names, earlier)
    for place in sorted({(folder / name).parent for name in names}):
        try:
            with staging(place):
                pass
        except OSError as error:
            raise InputError(
                f"{place} cannot be written ({error.strerror}): "
                "choose another --out (out=)."
            ) from error


def _require_ours(folder: Path, names: Iterable[Path], earlier: set[Path]) -> None:
    for name in sorted(names):
        path = folder / name
        if os.path.lexists(path) and name not in earlier and not is_manifest(path):
            raise InputError(
                f"{path} is yours (no run here wrote it, or it was edited since) and "
                "a result would replace it: move it, or choose another --out (out=)."
            )


@contextmanager
def replacing(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch folder whose files replace the run in `folder`, if the block succeeds.

    The user's own files stay. If the new files cannot be put in place, the earlier run
    stays too, and the error says where the new one is.
    """
    folder = Path(folder).absolute()
    # The system's folder may have room when the disk of `folder` has none.
    scratch = Path(tempfile.mkdtemp(prefix="ssa-lib-"))
    new = scratch
    try:
        yield scratch
        new = keep_copy(_files(scratch), scratch, folder, "new")
        shutil.rmtree(scratch, ignore_errors=True)
        _install(new, folder)
    except (OSError, InputError) as error:
        if not _files(new):
            shutil.rmtree(new, ignore_errors=True)
            raise
        outcome = f"No earlier result is lost. This run's files are in {new}"
        if isinstance(error, InputError):
            raise InputError(f"{error} {outcome}") from None
        raise OSError(f"{write_failure(folder, error)} {outcome}") from error
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    shutil.rmtree(new, ignore_errors=True)


def _files(folder: Path) -> set[Path]:
    """The relative names of the files in a folder, at any depth, but for its record."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {file.relative_to(folder) for file in files} - {Path(RECORD)}


def _parts(folder: Path, manifests: Iterable[Path]) -> set[Path]:
    """The relative names of these models' parts."""
    return {
        part.relative_to(folder)
        for manifest in manifests
        for part in parts_in(folder / manifest.parent)
    }


def _install(new: Path, folder: Path) -> None:
    """Put a copy of the run in `new` in the place of the run in `folder`.

    No system renames several files at once, so a whole copy of each run stands by
    until the last rename.
    """
    files = _files(new)
    manifests = {name for name in files if is_manifest(new / name)}
    names = files - _parts(new, manifests)
    old_tables = records.earlier_run(folder)
    _require_ours(folder, names, old_tables)

    old_manifests = {name for name in manifests if (folder / name).exists()}
    old_parts = _parts(folder, manifests)
    old_names = old_tables | old_manifests
    recorded = records.unedited(folder, records.read_record(folder / RECORD))
    # The copy stays if it is of another kind of run, or no record vouches for it.
    superseded = old_names <= (recorded & names)
    copy = keep_copy(old_names | old_parts, folder, folder, "earlier")

    try:
        _swap(new, folder, old_tables, manifests)
    except BaseException:
        restored = all(_same(folder / name, copy / name) for name in old_names)
        _release(copy, needed=not restored)
        raise
    remove_parts(folder / name for name in old_parts - files)
    _release(copy, needed=not superseded)


def _release(copy: Path, needed: bool) -> None:
    """Delete the copy of the earlier run, or say where it is."""
    if needed:
        print(f"The earlier results are kept in {copy}", file=sys.stderr)
    else:
        shutil.rmtree(copy, ignore_errors=True)


def _swap(new: Path, folder: Path, old_tables: set[Path], manifests: set[Path]) -> None:
    """The old tables leave before the model changes, and the new ones come after it.

    So the folder never shows two runs, and always has a model that loads.
    """
    files = _files(new)
    parts = _parts(new, manifests)
    tables = files - parts - manifests
    record = {name: [records.checksum(new / name)] for name in tables | manifests}
    with staging(folder) as stage:
        copy_files(files, new, stage / "new")
        records.write_record(stage / "new" / RECORD, record)
        arriving = [*sorted(parts), Path(RECORD), *sorted(manifests), *sorted(tables)]
        moves = [(folder / name, stage / "old" / name) for name in sorted(old_tables)]
        moves += [(stage / "new" / name, folder / name) for name in arriving]
        move_all(moves)


def _same(file: Path, copy: Path) -> bool:
    return file.is_file() and records.checksum(file) == records.checksum(copy)
