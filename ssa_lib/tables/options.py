"""Check the options of `read_table`, and put them in a form that JSON can hold."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import bare_name, find_column


def checked_separator(separator: str | None) -> str | None:
    if separator in ("tab", r"\t"):
        return "\t"
    if separator is not None and len(separator) != 1:
        raise InputError(
            f"separator={separator!r} (--separator) is not allowed: "
            "give one character, or 'tab'."
        )
    return separator


def _plain(option: str, value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, str | int | float):
        raise InputError(
            f"{option}= (--{option}) holds {value!r}: give a number or a text there."
        )
    return value


def checked_missing(missing: Any) -> Any:
    """A list of values, a dict of such lists, or None."""
    if missing is None:
        return None
    if isinstance(missing, Mapping):
        return {str(name): _marks(marks) for name, marks in missing.items()}
    return _marks(missing)


def _marks(marks: object) -> list[object]:
    if isinstance(marks, str) or not isinstance(marks, Iterable):
        return [_plain("missing", marks)]
    return [_plain("missing", mark) for mark in marks]


def checked_where(where: object) -> dict[str, object]:
    if where is None:
        return {}
    if not isinstance(where, Mapping):
        raise InputError(
            f"where={where!r} (--where) is not allowed: "
            "give a column and its label, such as where={'store': 1}."
        )
    return {str(name): _plain("where", label) for name, label in where.items()}


def by_column(frame: pd.DataFrame, option: Any, strict: bool) -> dict[Any, Any]:
    """An option's value for each column: all of them, or those that a dict names.

    Unless `strict`, it may name columns that this table lacks.
    """
    if option is None:
        return {}
    if not isinstance(option, Mapping):
        return dict.fromkeys(frame.columns, option)
    present = set(map(bare_name, frame.columns))
    names = [name for name in option if strict or bare_name(name) in present]
    return {find_column(frame, name): option[name] for name in names}
