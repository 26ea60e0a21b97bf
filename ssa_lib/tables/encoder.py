"""Decide which columns a model can use, and turn them into numbers."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import (
    distinct_cells,
    find_column,
    number_column,
    split_numbers,
)
from ssa_lib.tables.labels import MAX_CATEGORIES, are_labels, as_resaved, label_of

# Row numbers run 1, 2, 3, ..., though a few may have been deleted or repeated.
MIN_COUNTED_ROWS = 10  # fewer whole numbers may be consecutive by chance
MAX_SPAN_PER_ROW = 1.1
MIN_DISTINCT_SHARE = 0.95
_ROW_NAME = re.compile(
    r"unnamed.*|(row|record|sample)?[ _]?(id|index|no|nr|number|#)?\.?|序号|编号", re.I
)


def _counts_rows(name: Hashable, values: np.ndarray) -> bool:
    """Whether these are distinct whole numbers, consecutive or named like "id"."""
    rows = len(values)
    named = _ROW_NAME.fullmatch(str(name).strip())
    consecutive = rows >= MIN_COUNTED_ROWS and np.ptp(values) < MAX_SPAN_PER_ROW * rows
    if not (named or consecutive):
        return False
    if (values != values.round()).any():
        return False
    return len(pd.unique(values)) >= MIN_DISTINCT_SHARE * rows


def _categories(column: pd.Series, known: Collection[str] = ()) -> pd.Series:
    """Cells as labels. A known 01 that a spreadsheet saved as 1 is still 01."""
    originals = {as_resaved(label): label for label in known}
    originals |= {label: label for label in known}
    labels = {cell: label_of(cell) for cell in column.dropna().unique()}
    names = {cell: originals.get(label, label) for cell, label in labels.items()}
    return column.astype(object).map(names)


def _split_labels(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """As `split_numbers`, but labels such as 01 and 1.10 are text."""
    values, text = split_numbers(column)
    spelt_numbers = column.dtype.kind == "O" and not np.isnan(values).all()
    if spelt_numbers and are_labels(column):
        return np.full(len(column), np.nan), column.dropna()
    return values, text


def classify(column: pd.Series) -> tuple[str, np.ndarray]:
    """The kind of column, and its values as floats.

    The kind is "number", "category", or the reason why a model cannot use it.
    """
    return classify_coded(column, coded(column))


def coded(column: pd.Series) -> pd.Series:
    """Text as a categorical column, whose cells are much quicker to count."""
    if column.dtype != "str":
        return column
    codes, cells = distinct_cells(column)
    categories = pd.Categorical.from_codes(codes, cells)
    return pd.Series(categories, column.index, name=column.name)


def classify_coded(written: pd.Series, column: pd.Series) -> tuple[str, np.ndarray]:
    """As `classify`, for a column that is at hand both as written and `coded`."""
    values, text = _split_labels(column)
    known = values[~np.isnan(values)]
    categorical = isinstance(written.dtype, pd.CategoricalDtype)
    if len(text) or (categorical and len(known)):
        distinct = column.nunique()
        if distinct == 1:
            return "constant", values
        holds_times = column.dtype.kind in "mM"
        repeats = distinct <= max(2, column.count() / 2)
        if not holds_times and repeats and distinct <= MAX_CATEGORIES:
            return "category", values
        if len(text):
            kind = "numbers mixed with text" if len(known) > len(text) else "free text"
            return f"{kind} ({text.iloc[0]!s:.40})", values
    if not len(known):
        return "empty", values
    if known.min() == known.max():
        return "constant", values
    if _counts_rows(column.name, known):
        return "row number", values
    return "number", values


def _named_kind(column: pd.Series, kind: str) -> str:
    """How a model takes a column that the user asked for: "number" or "category"."""
    if kind in ("number", "category"):
        return kind
    if kind in ("constant", "row number"):
        _, text = _split_labels(column)
        return "category" if len(text) else "number"
    raise InputError(
        f"The input {column.name!r} is {kind} in the training rows: an input must "
        f"hold numbers or up to {MAX_CATEGORIES} categories that repeat, "
        "so correct it or do not name it."
    )


@dataclass
class Encoder:
    """The columns chosen from the training rows.

    Text with few categories becomes one 0/1 column a category.
    """

    columns: list[Hashable]
    categories: dict[Hashable, list[str]]
    left_out: dict[Hashable, str]

    @classmethod
    def fit(cls, frame: pd.DataFrame, named: Collection[Hashable] = ()) -> Self:
        """Choose from these rows alone: validation and test rows teach it nothing.

        A column whose label is in `named` is used or refused, never left out.
        """
        encoder = cls(columns=[], categories={}, left_out={})
        for label in frame.columns.tolist():
            column = frame[_own_label(frame, label)]
            kind, _ = classify(column)
            if label in named:
                kind = _named_kind(column, kind)
            if kind == "category":
                categories = _categories(column).dropna().unique()
                encoder.categories[label] = sorted(categories)
            if kind in ("number", "category"):
                encoder.columns.append(label)
            else:
                encoder.left_out[label] = kind
        return encoder

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The chosen columns as floats.

        Missing stays NaN; a category not seen in training is all zeros.
        """
        names: list[Hashable] = []
        for label in self.columns:
            if label in self.categories:
                names += [f"{label}={each}" for each in self.categories[label]]
            else:
                names.append(label)
        values = self.numbers(frame, refuse_text=True)
        return pd.DataFrame(values, index=frame.index, columns=names)

    def numbers(self, frame: pd.DataFrame, refuse_text: bool = False) -> np.ndarray:
        """As `transform`, but a bare array, in which text among numbers is missing."""
        columns = []
        for label in self.columns:
            found = _own_label(frame, label)
            if label in self.categories:
                cells = _categories(frame[found], self.categories[label])
                for category in self.categories[label]:
                    columns.append(np.where(cells.isna(), np.nan, cells == category))
            elif refuse_text:
                columns.append(number_column(frame, found))
            else:
                columns.append(split_numbers(frame[found])[0])
        return np.array(columns, float).reshape(len(columns), len(frame)).T


def _own_label(frame: pd.DataFrame, label: Hashable) -> Hashable:
    """As `find_column`, but with no search if the label is there as it is."""
    if label in frame.columns and frame.columns.is_unique:
        return label
    return find_column(frame, label)
