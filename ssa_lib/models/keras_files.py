"""Open a .keras file, even one that a newer Keras has written.

Each release gives its layers new settings, which are off unless they are asked for.
It writes them all the same, and an older Keras refuses any name that it does not know.
"""

import inspect
import json
import shutil
import tempfile
import zipfile
from copy import copy
from pathlib import Path
from typing import Any

from ssa_lib.models.keras_import import keras

_LAYOUT = "config.json"  # in the file, which is a zip archive


def _known_settings(kind: type) -> set[str]:
    """The names that a class takes, itself or through the classes that it extends."""
    constructors = [vars(each).get("__init__") for each in kind.__mro__]
    signatures = [inspect.signature(each) for each in constructors if each]
    return {name for signature in signatures for name in signature.parameters}


def _without_unused(entry: dict[str, Any]) -> dict[str, Any]:
    """A part of a network without the settings that are both unknown here and off."""
    modules = {"keras.layers": keras.layers, "keras.initializers": keras.initializers}
    module = modules.get(str(entry.get("module")))
    kind = getattr(module, str(entry.get("class_name")), None)
    if not inspect.isclass(kind):
        return entry
    known = _known_settings(kind)
    settings = {}
    for name, value in entry["config"].items():
        is_off = value is None or value is False
        if name in known or not is_off:
            settings[name] = value
    return entry | {"config": settings}


def open_network(file: Path, own: dict[str, Any]) -> keras.Model:
    """The model in this file, which may use the classes and functions in `own`."""
    with tempfile.TemporaryDirectory() as folder:
        readable = Path(folder) / file.name
        with zipfile.ZipFile(file) as old, zipfile.ZipFile(readable, "w") as new:
            layout = json.loads(old.read(_LAYOUT), object_hook=_without_unused)
            new.writestr(_LAYOUT, json.dumps(layout))
            for name in set(old.namelist()) - {_LAYOUT}:
                part = old.getinfo(name)
                with old.open(part) as source, new.open(copy(part), "w") as target:
                    shutil.copyfileobj(source, target)
        return keras.saving.load_model(readable, own, compile=False, safe_mode=True)
