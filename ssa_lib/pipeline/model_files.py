"""Saved models: a folder with `model.json`, and the folder of parts that it names."""

import json
import os
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import ssa_lib
from ssa_lib.errors import InputError
from ssa_lib.pipeline.migration import (
    from_format_1,
    from_format_2,
    from_format_3,
    from_format_4,
    from_format_5,
)
from ssa_lib.pipeline.packing import Packer, Unpacker
from ssa_lib.saving.models import MANIFEST, replacing_model

FORMAT = 6
_KINDS = ("Forecaster", "SoftSensor")
_SIGNS_OF_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    EOFError,
    zipfile.BadZipFile,
)


def save_model(folder: str | os.PathLike[str], kind: str, state: Any) -> None:
    """Write the state of the public class `kind`."""
    with replacing_model(Path(folder)) as (manifest, parts):
        # The first three keys, in this order, are how ssa-lib knows its own file.
        document = {
            "format": FORMAT,
            "kind": kind,
            "written_by": ssa_lib.__version__,
            "parts": parts.name,
            "state": Packer(parts).write(state),
        }
        manifest.write_text(json.dumps(document), encoding="utf-8")


def load(
    folder: str | os.PathLike[str], trusted: Iterable[Callable[..., Any]] = ()
) -> Any:
    """Open a `Forecaster` or `SoftSensor` that `save` wrote.

    Args:
        folder: The folder that `save` was given.
        trusted: Classes and functions from outside Keras and scikit-learn that the
            model uses, such as your own layer. A saved model holds no code.
    """
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds no {MANIFEST}: "
            "name the folder that save() wrote, such as results/model."
        )
    own = list(trusted) if isinstance(trusted, Iterable) else [trusted]
    if not all(map(callable, own)):
        raise InputError(
            f"trusted={trusted!r} is not allowed: "
            "give the classes and functions themselves, as in trusted=[MyLayer]."
        )
    try:
        return _read(folder, own)
    except InputError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(
            f"{folder} is damaged ({error!r}): copy the whole folder again, or refit."
        ) from error


def _read(folder: Path, trusted: list[Callable[..., Any]]) -> Any:
    document = json.loads((folder / MANIFEST).read_bytes())
    version = document["format"]
    if version > FORMAT:
        raise InputError(
            f"{folder} has model format {version}, newer than {FORMAT}: "
            "upgrade ssa-lib."
        )
    kind = document["kind"]
    if kind not in _KINDS:
        raise ValueError(f"no model is called {kind}")
    if version == 1:
        state = Unpacker(folder, trusted).read(document["state"])
        state = from_format_1(kind, state)
    else:
        parts = folder / Path(document["parts"]).name
        state = Unpacker(parts, trusted).read(document["state"])
    if version <= 2:
        state = from_format_2(kind, state)
    if version <= 3:
        state = from_format_3(kind, state)
    if version <= 4:
        state = from_format_4(kind, state)
    if version <= 5:
        state = from_format_5(kind, state)
    return getattr(ssa_lib, kind).from_state(state)
