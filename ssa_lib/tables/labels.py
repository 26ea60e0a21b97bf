"""Labels that look like numbers or gaps (01, 1.10, None), and rows chosen by label."""

import re
from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import distinct_cells, find_name
from ssa_lib.tables.repairs import Finding

MAX_CATEGORIES = 20  # each one becomes an input of the model

_LABEL_NAME = re.compile(
    r"(batch|lot|run|recipe|campaign|store|station|site|product|sku|zip)"
    r"|version|firmware"
    r"|(.*[ _])?(id|code|label)|(batch|lot|run|sample|serial)[ _]?(id|no\.?|nr|number)"
    r"|.*(批[次号]+|编号)",
    re.I,
)
_PLAIN = re.compile(r"0|[1-9][0-9]{0,14}")
_PADDED = re.compile(r"0\d+")
_NUMBERED = re.compile(r"\d+\.[1-9]\d*")  # as 1.9 is followed by 1.10
_INITIALS = re.compile(r"[A-Z]{2}")  # among which NA is North America or Namibia


def names_labels(name: Hashable) -> bool:
    return bool(_LABEL_NAME.fullmatch(str(name).strip()))


def is_plain(cell: str) -> bool:
    """Whether this is a whole number that is written back just so."""
    return bool(_PLAIN.fullmatch(cell))


def label_of(cell: object) -> str:
    """A cell as text, so that 1, 1.0 and " 1" are one label."""
    return str(cell).strip().removesuffix(".0")


def as_resaved(label: str) -> str:
    """The label once a spreadsheet has taken it for a number: 01 becomes 1."""
    try:
        return label_of(float(label))
    except ValueError:
        return label


def may_be_labels(name: str, first_cells: Collection[str]) -> bool:
    """Whether a column's spelling may matter, so that it must be read as text."""
    cells = set(first_cells) - {""}
    if names_labels(name):
        counts_rows = len(cells) == len(first_cells) and all(map(is_plain, cells))
        return not counts_rows
    if any(map(_PADDED.fullmatch, cells)):
        return True
    if all(map(_NUMBERED.fullmatch, cells)):
        return 0 < len(cells) <= len(first_cells) / 2
    return all(map(_INITIALS.fullmatch, cells))


def are_labels(column: pd.Series) -> bool:
    """Whether these cells of text would lose their meaning as numbers."""
    return _are_labels(column.name, *distinct_cells(column))


def _are_labels(name: Hashable, codes: np.ndarray, distinct: np.ndarray) -> bool:
    cells = {str(cell).strip() for cell in distinct}
    if names_labels(name):
        if "None" in cells:
            return True
        return any(as_resaved(cell) != label_of(cell) for cell in cells - {"NA"})
    cells -= {"NA"}
    if len(cells) > np.count_nonzero(codes >= 0) / 2:
        return False
    if all(map(_NUMBERED.fullmatch, cells)):
        return any(cell.endswith(".1") and cell + "0" in cells for cell in cells)
    # A logger pads its readings too, but they take many values.
    few = len(cells) <= MAX_CATEGORIES
    return few and all(map(str.isdecimal, cells)) and any(map(_PADDED.fullmatch, cells))


def find_labels(spelt: pd.DataFrame) -> dict[str, bool]:
    """The columns of labels, each with whether NA is one of them."""
    labels = {}
    for name, column in spelt.items():
        codes, distinct = distinct_cells(column)
        cells = set(distinct) - {"NA"}
        initials = bool(cells) and all(map(_INITIALS.fullmatch, cells))
        if initials or _are_labels(name, codes, distinct):
            labels[name] = initials
    return labels


def keep_rows(
    frame: pd.DataFrame, where: Mapping[str, object], repairs: list[Finding]
) -> pd.DataFrame:
    """The rows that have each of these labels."""
    for name, wanted in where.items():
        column = frame[name]
        codes, cells = distinct_cells(column)
        labels = [label_of(cell) for cell in cells]
        label = label_of(wanted)
        if label not in labels and label.isdecimal():
            # Python has no 01, and a spreadsheet saves it as 1.
            same = [other for other in labels if other.lstrip("0") == label.lstrip("0")]
            label = same[0] if len(same) == 1 else label
        try:
            label = find_name(dict.fromkeys(labels), label, "label")
        except InputError as error:
            raise InputError(
                f"where= (--where) does not fit column {column.name!r}. {error}"
            ) from None
        kept = np.isin(codes, np.flatnonzero(np.array(labels) == label))
        if not kept.all():
            finding = f"rows with another label than {label!r}"
            repairs.append((column.name, finding, int((~kept).sum()), "skipped"))
        frame = frame[kept].copy()
    return frame
