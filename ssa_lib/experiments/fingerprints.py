"""Checksums of data, settings and installed code, the same in every process."""

import functools
import hashlib
import io
import pickle
import secrets
import sys
import sysconfig
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib
import numpy as np
import pandas as pd

import ssa_lib

_LIBRARIES = ("NumPy", "SciPy", "pandas", "scikit-learn", "Optuna")
_KIT = Path(ssa_lib.__file__).parent
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_UNPICKLABLE = (pickle.PicklingError, TypeError, AttributeError)


def versions(with_keras: bool) -> dict[str, str]:
    """Of the software on which a result depends."""
    libraries = [*_LIBRARIES, "Keras"] if with_keras else _LIBRARIES
    own = {"ssa-lib": ssa_lib.__version__}
    return own | {library: version(library) for library in libraries}


def _source_checksum() -> str:
    files = sorted(_KIT.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


_SOURCE_AT_IMPORT = _source_checksum()


def kit_checksum() -> str:
    """Of ssa-lib's own source, in which a student may have changed an optimiser.

    Until a restart, this process runs the old source, and new workers the new one.
    """
    return _SOURCE_AT_IMPORT + _source_checksum()


def checksum(value: Any) -> str:
    """Of tables, settings, regressors and functions, nested freely."""
    return hashlib.sha256(repr(_plain(value)).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """`value` as lists, texts and numbers."""
    match value:
        case np.generic():
            return value.item()
        case None | str() | bytes() | int() | float():
            return value
        case Mapping():
            return _plain(list(value.items()))
        case list() | tuple():
            return [_plain(each) for each in value]
        case set() | frozenset():
            return sorted(repr(_plain(each)) for each in value)
        case pd.DataFrame():
            rows = pd.util.hash_pandas_object(value).to_numpy()
            return _plain([rows, list(value.dtypes.items()), str(value.index.dtype)])
        case functools.partial():
            return _plain([value.func, value.args, value.keywords])
        case _ if _is_own_code(value):
            return id(value)  # enough to tell two models apart in this process
        case FunctionType() | type():
            return [value.__module__, value.__qualname__]
        case _ if hasattr(value, "get_params"):
            return _plain([type(value), value.get_params(deep=False)])
    try:
        return joblib.hash(value)
    except _UNPICKLABLE:
        return secrets.token_hex()  # what cannot be compared is taken to have changed


class _Inspector(pickle.Pickler):
    """Pickling visits every class and function that a value holds, however deep."""

    def persistent_id(self, value: Any) -> None:
        if _is_own_code(value):
            raise pickle.PicklingError


def holds_own_code(value: Any) -> bool:
    """No checksum covers such code: it may read any constant, module or file."""
    try:
        _Inspector(io.BytesIO()).dump(value)
    except _UNPICKLABLE:
        return True
    return False


def _is_own_code(value: Any) -> bool:
    """Whether it is a class or a function from outside the installed libraries."""
    if not isinstance(value, FunctionType | type):
        return False
    if value.__module__ in sys.builtin_module_names:
        return False
    file = getattr(sys.modules.get(value.__module__), "__file__", None)
    if file is None or value.__module__ == "__main__":
        return True
    folders = Path(file).parents
    if _KIT in folders or Path(sysconfig.get_path("stdlib")) in folders:
        return False
    return _PACKAGE_FOLDERS.isdisjoint(folder.name for folder in folders)
