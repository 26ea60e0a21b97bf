"""Decide which columns a model can use, and turn them into numbers."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.tables.columns import find_column, number_column, split_numbers

MAX_CATEGORIES = 20
_ROW_NAME = re.compile(
    r"unnamed.*|(row|record|sample)?[ _]?(id|index|no|nr|number|#)?\.?|序号|编号", re.I
)


def _counts_rows(name: Any, values: np.ndarray) -> bool:
    """Whether these are distinct whole numbers that are nearly consecutive, or are named as a row number."""
    named = bool(_ROW_NAME.fullmatch(str(name).strip()))
    dense = len(values) >= 10 and np.ptp(values) < 1.1 * len(values)
    whole = (named or dense) and (values == values.round()).all()
    return bool(whole and len(pd.unique(values)) >= 0.95 * len(values))


def _categories(column: pd.Series) -> pd.Series:
    """Cells as text, so that 1, 1.0 and " 1" are one category."""
    names = {
        cell: str(cell).strip().removesuffix(".0") for cell in column.dropna().unique()
    }
    return column.astype(object).map(names)


def classify(column: pd.Series) -> tuple[str, np.ndarray]:
    """The kind of column ("number", "category" or why a model cannot use it), and its values as floats."""
    values, text = split_numbers(column)
    known = values[~np.isnan(values)]
    if len(text) or (len(known) and isinstance(column.dtype, pd.CategoricalDtype)):
        distinct = column.nunique()
        if distinct == 1:
            return "constant", values
        if column.dtype.kind not in "mM" and distinct <= min(
            MAX_CATEGORIES, max(2, column.count() / 2)
        ):
            return "category", values
        if len(text):
            return (
                f"{'numbers mixed with' if len(known) > len(text) else 'free'} text ({text.iloc[0]!s:.40})",
                values,
            )
    if not len(known):
        return "empty", values
    if known.min() == known.max():
        return "constant", values
    return "row number" if _counts_rows(column.name, known) else "number", values


@dataclass
class Encoder:
    """The columns chosen from the training rows. Text with few categories becomes one 0/1 column a category."""

    columns: list[Any]
    categories: dict[Any, list[str]]
    left_out: dict[Any, str]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> Self:
        """Choose from these rows alone, so that nothing is learnt from validation or test rows."""
        encoder = cls([], {}, {})
        for label in frame.columns.tolist():
            column = frame[
                find_column(frame, label) if frame.columns.has_duplicates else label
            ]
            kind, _ = classify(column)
            if kind == "category":
                encoder.categories[label] = sorted(
                    _categories(column).dropna().unique()
                )
            if kind in ("number", "category"):
                encoder.columns.append(label)
            else:
                encoder.left_out[label] = kind
        return encoder

    def transform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The chosen columns as floats. Missing stays NaN; a category not seen in training is all zeros."""
        names, parts = [], []
        for label in self.columns:
            found = (
                label
                if label in frame.columns and frame.columns.is_unique
                else find_column(frame, label)
            )
            if label in self.categories:
                cells = _categories(frame[found])
                names += [f"{label}={category}" for category in self.categories[label]]
                parts += [
                    np.where(cells.isna(), np.nan, cells == category)
                    for category in self.categories[label]
                ]
            else:
                names.append(label)
                parts.append(number_column(frame, found))
        return pd.DataFrame(
            np.reshape(parts, (len(names), len(frame))).T, frame.index, names, float
        )
