"""Numbers as people write them, and the marks that stand for a missing reading."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import compress

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import columns_of_kind, distinct_cells
from ssa_lib.tables.labels import names_labels
from ssa_lib.tables.repairs import Finding

SAMPLE_CELLS = 200  # distinct cells that show whether a column holds numbers
NUMBERS_A_WORD = 2  # it does if it has at least so many numbers for each other cell
EXACT_INTEGERS = 2**53  # a float holds every whole number below this

# Missing in any column. `_MISSING` has more marks, which count only among numbers.
MISSING = [
    "",
    "NA",
    "N/A",
    "n/a",
    "NaN",
    "nan",
    "NULL",
    "null",
    "#N/A",
    "<NA>",
    "NaT",
    "?",
    "-",
    "--",
]
_MISSING = re.compile(
    r"[-–—−?:./\\*]*|#?n[./]?[adv]\.?|-?nan|null|none|nil|missing|no data"
    r"|n/e|unavailable|not available"
    r"|bad( input)?|i/o timeout|calc failed|comm fail"  # from plant historians
    r"|shutdown|intf shut|scan off|pt created|not connect|out of serv"
    r"|#[a-z/0]+[!?]|#+"  # from Excel: #DIV/0! and ####
    r"|<na>|nat|[+-]?inf(inity)?|缺[测失]|无|空",
    re.I,
)
_MONEY = r"(?:(?:R|US|A|C|HK|NZ|NT)?\$|[€£¥₹₩₽₺])"
_NO_MONEY = re.compile(rf"{_MONEY} *-|- *{_MONEY}")  # how accountants write 0
_NUMBER = re.compile(
    rf"(?:{_MONEY}? *(?P<open>\())?"  # and they write -5 as (5) or $(5)
    rf"(?P<sign>[-+]?)(?P<money>{_MONEY} *)?(?P<late>-?)"  # -$5 or $-5
    r"(?P<digits>"
    r"(?:[1-9]\d{0,2}"
    r"(?:(?P<group>[,.'’ ])\d{3}(?:(?P=group)\d{3})*"  # 1,234,567
    r"|(?:,\d\d)+,\d{3})"  # 12,34,567, as in India
    r"|\d+)"  # 1234567
    r"(?:(?!(?P=group))[.,]\d*)?"  # decimals, after a mark that is not the group's
    r"|[.,]\d+)"  # .5
    r"(?P<power>[eE][-+]?\d+)?"
    r"(?P<unit> ?[%€元]|°[CF]?|[kM]Wh?| [^\d\s,;|]{1,5})?"
    r"(?(open)\)|(?P<last>-?))"  # the closing bracket, or 5-
)
_MINUS_GROUPS = ("open", "sign", "late", "last")
# 1.234 is a little over one, or over a thousand.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TO_MINUS = str.maketrans("−–‐‒", "----")  # the minus sign, and dashes typed for it
_DIGITS = re.compile(r"[0-9]{1,15}")  # no more than a float holds
_OTHER_MARK = {".": ",", ",": "."}
_FLAGS = {"true": True, "false": False, "": np.nan}


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def as_number(cell: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", cell).translate(_TO_MINUS)
    return _NUMBER.fullmatch("0" if _NO_MONEY.fullmatch(text) else text)


def as_float(value: object, mark: str | None = None) -> float:
    """A number with this decimal mark or, as a user types it, either; otherwise NaN."""
    cell = str(value).strip()
    return _float(cell, mark or ("," if "," in cell else "."))


def _is_ambiguous(number: re.Match[str]) -> bool:
    return not number["power"] and bool(_AMBIGUOUS.fullmatch(number["digits"]))


def ambiguous_numbers(cells: Iterable[str]) -> list[str]:
    """The cells like 1.234 or 1,234."""
    numbers = filter(None, map(as_number, cells))
    return [number.string for number in numbers if _is_ambiguous(number)]


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove: ".", ",", "both" or None."""
    proven = set()
    for cell in cells:
        number = as_number(cell)
        if not number or _is_ambiguous(number):
            continue
        marks = re.sub(r"[^.,]", "", number["digits"])
        if marks:
            last = marks[-1]
            groups_thousands = marks.count(last) > 1
            proven.add(_OTHER_MARK[last] if groups_thousands else last)
    if len(proven) > 1:
        return "both"
    return proven.pop() if proven else None


def _float(cell: str, mark: str) -> float:
    """The cell's value with this decimal mark, or NaN if it is not a number."""
    number = as_number(cell)
    if not number:
        return np.nan
    digits = re.sub(rf"[^\d{mark}]", "", number["digits"]).replace(",", ".")
    power = number["power"] or ""
    value = float(digits + power)
    negative = any(number[group] not in (None, "", "+") for group in _MINUS_GROUPS)
    return -value if negative else value


def _are_numbers(cells: list[str]) -> bool:
    """Whether most of these distinct cells are numbers, all in one unit."""
    sample = [as_number(cell) for cell in cells[:SAMPLE_CELLS] if not is_missing(cell)]
    words = sample.count(None)
    if len(sample) - words < NUMBERS_A_WORD * words:
        return False
    units = set()
    for number in map(as_number, cells):
        if number:
            unit = number["money"] or number["unit"] or ""
            units.add(unit.strip())
    return len(units - {""}) <= 1


def in_doubt(cell: str, place: str) -> InputError:
    return InputError(
        f"{cell!r} in {place} may have decimals or thousands, "
        "and no other number tells which: give decimal='.' or decimal=',' (--decimal)."
    )


def _customary_mark(name: str, cells: list[str], separator: str, doubtful: str) -> str:
    """The decimal mark that goes with this separator, unless that is unsafe."""
    for cell in filter(as_number, cells):
        if any(mark in cell for mark in doubtful):
            raise in_doubt(cell, f"column {name!r}")
    return "," if separator == ";" else "."


def _mixed_marks(name: str, cells: list[str]) -> InputError:
    point = next(cell for cell in cells if decimal_mark([cell]) == ".")
    comma = next(cell for cell in cells if decimal_mark([cell]) == ",")
    return InputError(
        f"Column {name!r} holds {point!r} and {comma!r}: "
        "it must keep to one decimal mark."
    )


def parse_digits(frame: pd.DataFrame) -> pd.DataFrame:
    """Read the columns of text that hold only digits, as the parts of a time do."""
    for name in columns_of_kind(frame, "O"):
        first = frame[name].iloc[:SAMPLE_CELLS].dropna()
        if len(first) and all(_DIGITS.fullmatch(str(cell)) for cell in first):
            codes, cells = pd.factorize(frame[name], use_na_sentinel=False)
            if all(pd.isna(cell) or _DIGITS.fullmatch(str(cell)) for cell in cells):
                frame[name] = pd.to_numeric(np.asarray(cells, object))[codes]
    return frame


def parse_numbers(
    frame: pd.DataFrame,
    labels: Collection[str],
    separator: str,
    doubtful: str,
    decimal: str | None,
    usual_decimal: str | None,
    repairs: list[Finding],
) -> tuple[pd.DataFrame, str | None]:
    """Read the columns that came as text, and give the file's decimal mark.

    Numbers that do not show their own mark take `decimal`, or that of the other
    columns, or `usual_decimal`. Failing those, a `doubtful` mark is refused. The
    columns in `labels` stay text.
    """
    # Each distinct cell is read once. A row's code is its place among those cells.
    columns = {}
    marks = {}
    for name in columns_of_kind(frame, "O"):
        codes, distinct = distinct_cells(frame[name])
        cells = [str(cell).strip() for cell in distinct.tolist()]
        columns[name] = codes, [*cells, ""]  # a missing cell has the code -1
        if name not in labels and _are_numbers(cells):
            marks[name] = decimal_mark(cells)

    shown = [mark for name, mark in marks.items() if not names_labels(name)]
    proven = [mark for mark in ".," if mark in shown]
    if not decimal and len(proven) == 1:
        decimal = proven[0]
    decimal = decimal or usual_decimal

    for name, (codes, cells) in columns.items():
        if name not in marks:
            frame[name] = _words(cells, codes)
            continue
        mark = marks[name] or decimal
        mark = mark or _customary_mark(name, cells, separator, doubtful)
        if mark == "both":
            raise _mixed_marks(name, cells)
        frame[name] = _numbers(frame[name], codes, cells, mark, repairs)
    return frame, decimal


def _words(cells: list[str], codes: np.ndarray) -> ExtensionArray:
    """The column as True and False if they all say so, and otherwise as text."""
    flags = [_FLAGS.get(cell.lower()) for cell in cells]
    if None not in flags:
        return pd.Series(np.array(flags, object)[codes]).infer_objects().array
    return pd.Series([cell or np.nan for cell in cells]).array.take(codes)


def _numbers(
    column: pd.Series,
    codes: np.ndarray,
    cells: list[str],
    mark: str,
    repairs: list[Finding],
) -> pd.Series | np.ndarray:
    """The column as numbers. With stray text it stays text, so that none is erased."""
    values = np.array([_float(cell, mark) for cell in cells])
    parsed = ~np.isnan(values)
    numbers = list(compress(cells, parsed))
    stray = {cell for cell in compress(cells, ~parsed) if not is_missing(cell)}
    if stray:
        kept = stray | {"None"} | {cell for cell in numbers if "," not in cell}
        texts: list[object] = []
        for cell, value in zip(cells, values, strict=True):
            if cell in kept:
                texts.append(cell)
            else:
                texts.append(np.nan if np.isnan(value) else f"{value:.15g}")
        return pd.Series(texts).take(codes).set_axis(column.index)

    for cell in numbers:
        if re.search(rf"[^-+0-9eE{mark}]", cell):
            finding = f"numbers written like {cell}"
            action = f"read as {_float(cell, mark):.12g}"
            repairs.append((column.name, finding, len(column), action))
            break

    values = values[codes]
    if any(mark in cell for cell in numbers):
        return values
    whole = (values == values.round()) & (abs(values) < EXACT_INTEGERS)
    return values.astype(np.int64) if whole.all() else values
