"""Numbers as people write them, and the marks and codes that stand for a missing reading."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.repairs import Finding

MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT", "?", "-", "--"]
_MISSING = re.compile(
    r"[-–—−?./\\*]*|#?n[./]?[adv]\.?|-?nan|null|none|nil|missing|no data|bad( input)?|i/o timeout|#[a-z/0]+[!?]|#+"
    r"|<na>|nat|[+-]?inf(inity)?|缺[测失]|无|空",
    re.I,
)
_GROUPED = r"\d{1,3}(?:(?:[,.'’ \xa0\u202f\u2009]\d{3})+|(?:,\d\d)+,\d{3})"
NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−–]?)(?P<money>[$€£¥￥]\s?)?(?P<late>[-−]?)"
    rf"(?P<digits>(?:{_GROUPED}|\d+)(?:[.,]\d*)?|[.,]\d+)(?P<power>[eE][-+]?\d+)?"
    r"(?P<unit>\s?(?:[%‰€£元℃]|°[CF]?|[kMG]?Wh?|m/s|[hkM]?Pa|kg|mm))?(?(open)\)|(?P<last>-?))"
)
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1.234 is a little over one, or over a thousand
_CODE = re.compile(r"-?(9{2,}(\.9+)?|9{3,}\.0+1?|3276[678]|65535)")


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these cells prove: a point, a comma, "both", or None if they prove nothing."""
    marks = set()
    for cell in cells:
        number = NUMBER.fullmatch(cell)
        if number and (number["power"] or not _EITHER.fullmatch(number["digits"])):
            found = re.sub(r"[^.,]", "", number["digits"])
            if found:
                marks.add(found[-1] if found.count(found[-1]) == 1 else {".": ",", ",": "."}[found[-1]])
    return "both" if len(marks) > 1 else next(iter(marks), None)


def _float(cell: str, mark: str) -> float:
    number = NUMBER.fullmatch(cell)
    if not number:
        return np.nan
    value = float(re.sub(rf"[^\d{mark}]", "", number["digits"]).replace(",", ".") + (number["power"] or ""))
    return -value if any(number[part] not in (None, "", "+") for part in ("open", "sign", "late", "last")) else value


def _unproven_mark(name: str, cells: list[str], separator: str) -> str:
    """The mark of a file in which no number settles it: the custom of its separator, unless that is unsafe."""
    for cell in cells:
        if ("." in cell and separator == ";") or ("," in cell and separator not in ",;"):
            raise InputError(
                f"{cell!r} in column {name!r} may have decimals or thousands, and no other number tells which: "
                "give decimal='.' or decimal=',' (--decimal)."
            )
    return "," if separator == ";" else "."


def parse_numbers(frame: pd.DataFrame, decimal: str | None, repairs: list[Finding]) -> pd.DataFrame:
    """Turn each text column that holds only numbers and missing marks into numbers, and strip the other text."""
    texts, marks = {}, {}
    for name in frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]:
        codes, distinct = pd.factorize(frame[name])
        cells = [str(cell).strip() for cell in distinct.tolist()]
        odd = (cell for cell in cells if not (NUMBER.fullmatch(cell) or is_missing(cell)))
        texts[name], marks[name] = (codes, cells), "text" if next(odd, None) else decimal_mark(cells)
    proven = {frame.attrs["decimal"], *marks.values()} & {".", ","}
    for name, (codes, cells) in texts.items():
        mark = marks[name]
        numbers = [] if mark == "text" else [number for cell in cells if (number := NUMBER.fullmatch(cell))]
        units = {(number["money"] or number["unit"] or "").strip() for number in numbers} - {""}
        if mark == "text" or len(units) > 1:
            truths = {"true": True, "false": False, "": np.nan}
            flags = all(cell.lower() in truths for cell in cells)
            values = np.array([truths[cell.lower()] if flags else cell or np.nan for cell in [*cells, ""]], object)
            frame[name] = pd.Series(values[codes], frame.index).infer_objects()
            continue
        if mark == "both" or (decimal and mark and mark != decimal):
            cell = next(cell for cell in cells if decimal_mark([cell]) not in (None, decimal or "."))
            raise InputError(
                f"{cell!r} in column {name!r} does not have the decimal mark {decimal or '.'!r}: "
                "a column must keep to one, so correct that cell or decimal= (--decimal)."
            )
        written = [number[0] for number in numbers]
        mark = mark or (min(proven) if len(proven) == 1 else _unproven_mark(name, written, frame.attrs["separator"]))
        values = np.array([_float(cell, mark) for cell in [*cells, ""]])[codes]
        whole = not any(mark in cell for cell in written) and (np.abs(values) < 2**53).all() and (values % 1 == 0).all()
        frame[name] = values.astype(np.int64) if whole else values
        if styled := next((cell for cell in written if re.search(rf"[^-+\deE{mark}]", cell)), None):
            repairs.append((name, f"numbers written like {styled}", len(frame), f"read as {_float(styled, mark):.12g}"))
    return frame


def _is_code(value: float, values: np.ndarray) -> bool:
    """Whether this extreme of a column is a code such as -9999 and too far from the rest to be a reading."""
    if not _CODE.fullmatch(f"{value:.10g}"):
        return False
    rest = values[(values != value) & ~np.isnan(values)]
    if len(rest) == 0 or (value > -999 and (values == value).sum() < 2):
        return value <= -999
    low, high = rest.min(), rest.max()
    if _CODE.fullmatch(f"{high:.10g}") and value < 0 or _CODE.fullmatch(f"{low:.10g}") and value > 0:
        low, high = np.quantile(rest[(rest != (high if value < 0 else low))], [0, 1]) if low < high else (low, high)
    if value < 0:
        return low >= 0 or value < min(2 * low, low - (high - low))
    return low < high and value > max((5 if value < 100 else 2) * high, high + (high - low))


def blank_codes(frame: pd.DataFrame, repairs: list[Finding]) -> pd.DataFrame:
    """Make infinities and missing-value codes NaN."""
    for name in frame.columns[[dtype.kind in "if" for dtype in frame.dtypes]]:
        values = frame[name].to_numpy()
        while codes := [
            end for end in (np.fmin.reduce(values), np.fmax.reduce(values)) if np.isinf(end) or _is_code(end, values)
        ]:
            found = values == codes[0]
            frame[name] = values = np.where(found, np.nan, values)
            repairs.append((name, f"missing-value code {codes[0]:g}", int(found.sum()), "read as missing"))
    return frame
