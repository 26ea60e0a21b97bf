"""Find a column by the name that someone typed, and take its values as numbers."""

import unicodedata
from collections.abc import Hashable, Iterable
from typing import TypeVar

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError

Name = TypeVar("Name", bound=Hashable)
MAX_LISTED = 50  # names in one error message; a spectrum has hundreds of columns
_RUN_SAMPLE = 1000  # rows that show whether a column's cells come in runs


def bare_name(name: Hashable) -> str:
    """The name without letter case, spaces or full-width forms."""
    text = unicodedata.normalize("NFKC", str(name))
    return "".join(text.split()).casefold()


def find_name(names: Iterable[Name], name: Hashable, kind: str) -> Name:
    """The one of `names` that is `name`: exactly, or apart from case and spaces."""
    names = list(names)
    found = [label for label in names if label == name]
    if not found:
        found = [label for label in names if bare_name(label) == bare_name(name)]
    if len(found) > 1:
        raise InputError(
            f"{name!r} fits the {kind}s {found}: "
            "a name must fit one, so type it exactly or rename them."
        )
    if not found:
        choices = ", ".join(map(repr, names[:MAX_LISTED]))
        if len(names) > MAX_LISTED:
            choices += f" and {len(names) - MAX_LISTED} more"
        raise InputError(f"There is no {kind} {name!r}: the {kind}s are {choices}.")
    return found[0]


def find_column(frame: pd.DataFrame, name: Hashable) -> Hashable:
    """The label of the column `name`, whatever its letter case or stray spaces."""
    return find_name(frame.columns.tolist(), name, "column")


def columns_of_kind(frame: pd.DataFrame, kinds: str) -> pd.Index:
    """The columns with one of these NumPy kinds: "O" for text, "if" for numbers."""
    return frame.columns[[dtype.kind in kinds for dtype in frame.dtypes]]


def holds_text(column: pd.Series) -> bool:
    """Whether every cell that is not missing is text."""
    return pd.api.types.infer_dtype(column) == "string"


def blanked(column: pd.Series, cells: pd.Series) -> pd.Series:
    """Text without these cells. In pandas 2, `mask` may change the type, and warns."""
    column = column.copy()
    column[cells] = np.nan
    return column


def as_text(column: pd.Series) -> pd.Series:
    """The cells as text, and missing ones as NaN, which pandas 2 would write "nan"."""
    return blanked(column.astype(str), column.isna())


def distinct_cells(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the distinct cells, or -1 if missing; and those cells."""
    if column.dtype.kind != "O" or column.dtype == "category":
        codes, cells = pd.factorize(column)
        return codes, np.asarray(cells, object)
    # pandas numbers a bare array of text twice as fast as a column of it.
    texts = np.asarray(column, object)
    if column.dtype == "str" and _comes_in_runs(texts):
        starts = np.flatnonzero(np.append(True, texts[1:] != texts[:-1]))
        codes, cells = pd.factorize(texts[starts])
        return codes.repeat(np.diff(starts, append=len(texts))), cells
    return pd.factorize(texts)


def _comes_in_runs(texts: np.ndarray) -> bool:
    """As batches do. To compare a cell with the one above is quicker than a hash."""
    head = texts[:_RUN_SAMPLE]
    return bool(np.count_nonzero(head[1:] == head[:-1]) > len(head) / 2)


def split_numbers(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """A column as floats, and the cells that hold text.

    Whatever is not a finite number becomes NaN.
    """
    if column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
        text = column.iloc[:0]
    else:
        holds_times = column.dtype.kind in "mM"
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = column.array.codes
            cells = np.asarray(column.array.categories, object)
        else:
            codes, cells = distinct_cells(as_text(column) if holds_times else column)
        parsed = pd.to_numeric(cells, errors="coerce")
        # A missing cell has the code -1, which picks the NaN at the end.
        values = np.append(parsed.astype(float), np.nan)[codes]
        is_text = np.isnan(values) & (codes >= 0)
        text = column if is_text.all() else column[is_text]
    return np.where(np.isinf(values), np.nan, values), text


def number_column(frame: pd.DataFrame, label: Hashable) -> np.ndarray:
    """The floats of a column that may hold no text."""
    values, text = split_numbers(frame[label])
    if len(text):
        raise InputError(
            f"Column {label!r} holds the text {str(text.iloc[0])!r} "
            f"at row {text.index[0]}: it must hold numbers, "
            "so correct or empty that cell, list it in missing= (--missing) when the "
            "file is read, or choose another column."
        )
    return values


def target_column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column to predict, as floats under its real label.

    Text, empty and constant columns are refused.
    """
    label = find_column(frame, name)
    target = pd.Series(number_column(frame, label), frame.index, name=label)
    if not target.min() < target.max():
        state = f"constant at {target.min():g}" if target.count() else "empty"
        raise InputError(
            f"The target {label!r} is {state}: "
            "a target must vary, so choose another column."
        )
    return target
