"""Checksums of data, settings and code, which are the same in every process."""

import functools
import hashlib
import inspect
import itertools
import pickle
import secrets
import site
import sysconfig
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

import ssa_lib

_LIBRARIES = ("NumPy", "SciPy", "pandas", "scikit-learn", "Optuna")
_KIT = Path(ssa_lib.__file__).parent
_LIBRARY_FOLDERS = (
    str(_KIT),
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)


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
    return hashlib.sha256(repr(_plain(value, seen=())).encode()).hexdigest()


def _plain(value: Any, seen: tuple[Any, ...]) -> Any:
    """`value` as lists, texts and numbers. `seen` is the code on the way here."""
    plain = functools.partial(_plain, seen=seen)
    match value:
        case np.generic():
            return value.item()
        case None | str() | bytes() | int() | float():
            return value
        case Mapping():
            return plain(list(value.items()))
        case list() | tuple():
            return [plain(each) for each in value]
        case set() | frozenset():
            return sorted(repr(plain(each)) for each in value)
        case pd.DataFrame():
            rows = pd.util.hash_pandas_object(value).to_numpy()
            return plain([rows, list(value.dtypes.items()), str(value.index.dtype)])
        case functools.partial():
            return plain([value.func, value.args, value.keywords])
        case CodeType():
            return plain([value.co_code, value.co_names, value.co_consts])
        case FunctionType() if value not in seen:
            return _plain(_parts_of(value), (*seen, value))
        case type() if value not in seen:
            return _plain([value.__qualname__, _methods_of(value)], (*seen, value))
        case FunctionType() | type() | ModuleType():
            return value.__name__
        case _ if hasattr(value, "get_params"):
            return plain([type(value), value.get_params(deep=False)])
    try:
        return joblib.hash(value)
    except (pickle.PicklingError, TypeError):
        return secrets.token_hex()  # what cannot be compared is taken to have changed


def _methods_of(kind: type) -> list[FunctionType]:
    members = itertools.chain(*(vars(each).values() for each in kind.__mro__))
    return [member for member in members if inspect.isfunction(member)]


def _parts_of(function: FunctionType) -> list[Any]:
    """A function's code and, if it is the user's own, the values that it names."""
    if _is_installed(function):
        return [function.__module__, function.__qualname__]
    code = function.__code__
    named = [function.__globals__.get(name) for name in _names_in(code)]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [code, function.__defaults__, function.__kwdefaults__, named, enclosed]


def _names_in(code: CodeType) -> list[str]:
    """With those in its inner functions, which `inspect.getclosurevars` misses."""
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def _is_installed(function: FunctionType) -> bool:
    """Whether it belongs to a library, whose version stands for its code."""
    place = Path(function.__code__.co_filename)
    return any(place.is_relative_to(folder) for folder in _LIBRARY_FOLDERS)
