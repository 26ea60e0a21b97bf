"""Find a column by the name that someone typed, and take its values as numbers."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError


def find_name(names: Iterable[Any], name: Any, kind: str) -> Any:
    """The one of `names` that is `name`: exactly, or else apart from letter case and spaces."""

    def bare(label: Any) -> str:
        return "".join(unicodedata.normalize("NFKC", str(label)).split()).casefold()

    names = list(names)
    found = [label for label in names if label == name] or [
        label for label in names if bare(label) == bare(name)
    ]
    if len(found) > 1:
        raise InputError(
            f"{name!r} fits the {kind}s {found}: a name must fit one, so type it exactly or rename them."
        )
    if not found:
        choices = ", ".join(map(repr, names[:50])) + (
            f" and {len(names) - 50} more" if len(names) > 50 else ""
        )
        raise InputError(f"There is no {kind} {name!r}: the {kind}s are {choices}.")
    return found[0]


def find_column(frame: pd.DataFrame, name: Any) -> Any:
    """The label of the column `name`, which may be typed in another letter case or with stray spaces."""
    return find_name(frame.columns.tolist(), name, "column")


def split_numbers(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """A column as floats, with NaN for whatever is not a finite number, and the cells that hold text."""
    if column.dtype.kind in "biuf":
        values, text = column.to_numpy(float, na_value=np.nan), column.iloc[:0]
    else:
        codes, distinct = pd.factorize(
            column.astype(str) if column.dtype.kind in "mM" else column
        )
        parsed = pd.to_numeric(np.asarray(distinct, object), errors="coerce")
        values = np.append(parsed.astype(float), np.nan)[codes]
        text = column[np.isnan(values) & (codes >= 0)]
    return np.where(np.isinf(values), np.nan, values), text


def number_column(frame: pd.DataFrame, label: Any) -> np.ndarray:
    """The floats of a column that may hold no text."""
    values, text = split_numbers(frame[label])
    if len(text):
        raise InputError(
            f"Column {label!r} holds the text {str(text.iloc[0])!r} at row {text.index[0]}: "
            "it must hold numbers, so correct or empty that cell, or choose another column."
        )
    return values


def target_column(frame: pd.DataFrame, name: Any) -> pd.Series:
    """The column to predict, as floats under its real label. Text, empty and constant columns are refused."""
    label = find_column(frame, name)
    target = pd.Series(number_column(frame, label), frame.index, name=label)
    if not target.min() < target.max():
        state = f"constant at {target.min():g}" if target.count() else "empty"
        raise InputError(
            f"The target {label!r} is {state}: a target must vary, so choose another column."
        )
    return target
