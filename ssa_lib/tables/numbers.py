"""Numbers as people write them, and the marks and codes that stand for a missing reading."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.repairs import Finding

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
    r"[-–—−?./\\*]*|#?n[./]?[adv]\.?|-?nan|null|none|nil|missing|no data|bad( input)?|i/o timeout|#[a-z/0]+[!?]|#+"
    r"|<na>|nat|[+-]?inf(inity)?|缺[测失]|无|空",
    re.I,
)
_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+−–]?)(?P<money>[$€£¥] ?)?(?P<late>-?)"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:(?P<group>[,.'’ ])\d{3}(?:(?P=group)\d{3})*|(?:,\d\d)+,\d{3})|\d+)"
    r"(?:(?!(?P=group))[.,]\d*)?|[.,]\d+)(?P<power>[eE][-+]?\d+)?"
    r"(?P<unit> ?[%€元]|°[CF]?|[kM]Wh?| [^\d\s,;|]{1,5})?(?(open)\)|(?P<last>-?))"
)
_EITHER = re.compile(
    r"[1-9]\d{0,2}[.,]\d{3}"
)  # 1.234 is a little over one, or over a thousand
_CODE = re.compile(r"-?(9{2,}(\.9+)?|9{3,}\.0+1?|3276[678]|65535)")


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def as_number(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove: a point, a comma, "both", or None if they prove nothing."""
    marks = set()
    for cell in cells:
        number = as_number(cell)
        if number and (number["power"] or not _EITHER.fullmatch(number["digits"])):
            found = re.sub(r"[^.,]", "", number["digits"])
            if found:
                marks.add(
                    found[-1]
                    if found.count(found[-1]) == 1
                    else {".": ",", ",": "."}[found[-1]]
                )
    return "both" if len(marks) > 1 else next(iter(marks), None)


def _float(cell: str, mark: str) -> float:
    number = as_number(cell)
    if not number:
        return np.nan
    value = float(
        re.sub(rf"[^\d{mark}]", "", number["digits"]).replace(",", ".")
        + (number["power"] or "")
    )
    return (
        -value
        if any(
            number[part] not in (None, "", "+")
            for part in ("open", "sign", "late", "last")
        )
        else value
    )


def _unproven_mark(name: str, cells: list[str], separator: str) -> str:
    """The mark of a file in which no number settles it: the custom of its separator, unless that is unsafe."""
    for cell in filter(as_number, cells):
        if ("." in cell and separator in (";", "")) or (
            "," in cell and separator not in (",", ";")
        ):
            raise InputError(
                f"{cell!r} in column {name!r} may have decimals or thousands, and no other number tells which: "
                "give decimal='.' or decimal=',' (--decimal)."
            )
    return "," if separator == ";" else "."


def parse_numbers(
    frame: pd.DataFrame, separator: str, decimal: str | None, repairs: list[Finding]
) -> pd.DataFrame:
    """Read the columns that came as text. `decimal` is the file's mark, for numbers that do not show their own."""
    columns, marks = {}, {}
    for name in frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]:
        codes, distinct = pd.factorize(frame[name])
        cells = [str(cell).strip() for cell in distinct.tolist()]
        columns[name] = codes, [*cells, ""]  # a missing cell has the code -1
        if _are_numbers(cells):
            marks[name] = decimal_mark(cells)
    proven = {decimal} if decimal else {mark for mark in ".," if mark in marks.values()}
    for name, (codes, cells) in columns.items():
        if name not in marks:
            flags = {"true": True, "false": False, "": np.nan}
            words = [flags.get(cell.lower()) for cell in cells]
            values = np.array(
                [cell or np.nan for cell in cells] if None in words else words, object
            )
            frame[name] = pd.Series(values[codes], frame.index).infer_objects()
            continue
        mark = marks[name] or (
            min(proven) if len(proven) == 1 else _unproven_mark(name, cells, separator)
        )
        if mark == "both":
            point, comma = (
                next(cell for cell in cells if decimal_mark([cell]) == sign)
                for sign in ".,"
            )
            raise InputError(
                f"Column {name!r} holds {point!r} and {comma!r}: it must keep to one decimal mark."
            )
        values = np.array([_float(cell, mark) for cell in cells])
        written = [
            cell
            for cell, value in zip(cells, values, strict=True)
            if not np.isnan(value)
        ]
        if stray := {
            cell for cell in {*cells} - {*written} if not is_missing(cell)
        }:  # the column stays text
            keep = stray | {cell for cell in written if "," not in cell}
            texts = [
                cell if cell in keep else f"{value:.15g}"
                for cell, value in zip(cells, values, strict=True)
            ]
            frame[name] = pd.Series(np.array(texts)[codes], frame.index, str).replace(
                "nan", np.nan
            )
            continue
        values = values[codes]
        whole = (
            not any(mark in cell for cell in written)
            and ((values == values.round()) & (abs(values) < 2**53)).all()
        )
        frame[name] = values.astype(np.int64 if whole else float)
        if styled := next(
            (cell for cell in written if re.search(rf"[^-+0-9eE{mark}]", cell)), None
        ):
            repairs.append(
                (
                    name,
                    f"numbers written like {styled}",
                    len(frame),
                    f"read as {_float(styled, mark):.12g}",
                )
            )
    return frame


def _are_numbers(cells: list[str]) -> bool:
    """Whether most of these distinct cells are numbers, all in one unit."""
    sample = [as_number(cell) for cell in cells[:200] if not is_missing(cell)]
    if sum(map(bool, sample)) < 2 * sample.count(None):
        return False
    units = {
        (number["money"] or number["unit"] or "").strip()
        for number in map(as_number, cells)
        if number
    }
    return len(units - {""}) <= 1


def _is_code(value: float, values: np.ndarray) -> bool:
    """Whether this extreme of a column is a code such as -9999, and too far from the rest to be a reading."""
    if not _CODE.fullmatch(f"{value:.10g}"):
        return False
    rest = values[(values != value) & (np.abs(values) < np.inf)]
    rest = rest[
        ~np.isin(
            rest,
            [
                end
                for end in np.unique(rest[abs(rest) >= 999])
                if _CODE.fullmatch(f"{end:.10g}")
            ],
        )
    ]
    if len(rest) == 0 or (value > -999 and (values == value).sum() < 2):
        return value <= -999
    low, high = rest.min(), rest.max()
    if value < 0:
        return low >= 0 or value < min(2 * low, 2 * low - high)
    return low < high and value > max((5 if value < 100 else 2) * high, 2 * high - low)


def blank_codes(frame: pd.DataFrame, repairs: list[Finding]) -> pd.DataFrame:
    """Make infinities and missing-value codes NaN."""
    for name in frame.columns[[dtype.kind in "if" for dtype in frame.dtypes]]:
        values = frame[name].to_numpy()
        while codes := [
            end
            for end in (np.fmin.reduce(values), np.fmax.reduce(values))
            if np.isinf(end) or _is_code(end, values)
        ]:
            found = values == codes[0]
            frame[name] = values = np.where(found, np.nan, values)
            repairs.append(
                (
                    name,
                    f"missing-value code {codes[0]:g}",
                    int(found.sum()),
                    "read as missing",
                )
            )
    return frame
