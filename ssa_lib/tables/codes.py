"""Tell a logger's code for a missing reading, such as -9999, from a real extreme.

A value is a code, a reading, or doubtful. Doubt lies between the other two and is
refused, so one more row does not silently turn earlier codes into readings.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.columns import as_text, blanked, columns_of_kind
from ssa_lib.tables.labels import MAX_CATEGORIES, names_labels
from ssa_lib.tables.numbers import as_float
from ssa_lib.tables.precedent import Precedent
from ssa_lib.tables.repairs import Finding

Missing = Mapping[str, Sequence[object]]
Verdict = Literal["code", "doubtful", "reading"]

# Runs of nines, and the ends of the ranges of 16-bit integers.
_USUAL_CODE = re.compile(r"-?(9{2,}(\.9+)?|9{3,}\.0+1?|3276[678]|65535)")
SMALL_CODE = 99  # nearer to zero, a value is never erased unasked
LARGE_CODE = 999  # from here on, a usual code is no accident even once
OVERLOAD = 1e30  # an instrument writes 9.9e37, and a 32-bit number ends at 3.4e38
PRICES = (99, 99.9, 99.99, 999, 9999)  # usual codes that shops also charge
_PRICE_NAME = re.compile(
    r"price|preis|prix|precio|cost|tariff|amount|价|金额|[$€£¥]"
    r"|(?<![a-z])(lb?mp|rrp|spp|eur|usd|gbp)(?![a-z])",
    re.I,
)
# A balance of two flows, which is really negative when the other one prevails.
_BALANCE_NAME = re.compile(
    r"(?<![a-z])net(?![a-z])|balance|profit|exchange|export|batter|storage|储能|净",
    re.I,
)

# How many times as far from zero as the nearest reading a value lies
FAR = 2
VERY_FAR = 5
OFF_THE_LIST = 100  # for a column of a few levels, such as a price list

MIN_REPEATS = 3  # of a code that could be a reading; twice is doubtful
MIN_VARIETY = 10  # distinct readings, to show where a column's values end
STRAYS = 2  # so few readings beside or beyond a code do not make it a reading


def _is_usual(value: float) -> bool:
    return abs(value) >= OVERLOAD or bool(_USUAL_CODE.fullmatch(f"{value:.10g}"))


def _is_far(value: float, readings: np.ndarray) -> bool:
    """Whether it lies beyond these sorted readings by more than their whole range."""
    low = readings[0]
    high = readings[-1]
    if value < 0:
        return value < min(FAR * low, low - (high - low))
    return value > max(FAR * high, high + (high - low))


def _judge_negative(value: float, readings: np.ndarray) -> Verdict:
    far = _is_far(value, readings)
    only_negative = readings[0] >= 0
    varied = len(readings) >= MIN_VARIETY
    if _is_usual(value):
        return "code" if far or only_negative else "reading"
    if value > -SMALL_CODE:
        return "doubtful" if far and varied else "reading"
    if far and len(readings) > 1:
        return "code" if only_negative else "doubtful"
    return "doubtful" if only_negative and varied else "reading"


def _judge_positive(value: float, readings: np.ndarray, rows: int) -> Verdict:
    if value < SMALL_CODE or len(readings) == 1 or not _is_far(value, readings):
        return "reading"
    very_far = value > VERY_FAR * readings[-1]
    if not _is_usual(value):
        varied = len(readings) >= MIN_VARIETY
        percentage = value <= 100
        return "doubtful" if very_far and varied and not percentage else "reading"
    if value not in PRICES or value > OFF_THE_LIST * readings[-1]:
        return "code"
    few_levels = len(readings) <= min(MAX_CATEGORIES, rows / 2)
    if few_levels:
        return "doubtful" if very_far else "reading"
    if very_far:
        return "code"
    return "doubtful" if value >= LARGE_CODE else "reading"


def _judge(value: float, count: int, readings: np.ndarray, rows: int) -> Verdict:
    """What a value is, given the other readings and how many rows they fill."""
    unmistakable = _is_usual(value) and (value <= -LARGE_CODE or value > LARGE_CODE)
    if not len(readings):
        return "code" if unmistakable and value < 0 else "reading"
    if value < 0:
        verdict = _judge_negative(value, readings)
    else:
        verdict = _judge_positive(value, readings, rows)
    if verdict == "code" and unmistakable:
        return verdict
    if count == 1:
        return "reading"  # once may be chance
    return "doubtful" if verdict == "code" and count < MIN_REPEATS else verdict


def _without_strays(readings: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The sorted readings, less the `STRAYS` lowest and highest rows."""
    from_below = counts.cumsum()
    from_above = counts[::-1].cumsum()[::-1]
    return readings[(from_below > STRAYS) & (from_above > STRAYS)]


def _could_be_meant(value: float, name: str, readings: np.ndarray) -> bool:
    """Whether a column of this name may really hold what is a code in others."""
    if _PRICE_NAME.search(name):
        return value in PRICES or not _is_usual(value)
    is_balance = _BALANCE_NAME.search(name) and (readings <= 0).any()
    return bool(is_balance) and not _is_usual(value)


def _suspects(name: str, values: np.ndarray) -> dict[float, Verdict]:
    """The values at either end of a column that are codes or doubtful."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    ends = {*distinct[: STRAYS + 1].tolist(), *distinct[-STRAYS - 1 :].tolist()}
    large = [value for value in ends if abs(value) >= LARGE_CODE and _is_usual(value)]
    suspects: dict[float, Verdict] = {}
    for value in sorted(ends, key=abs, reverse=True):
        count = int(counts[distinct.searchsorted(value)])
        if value >= 0 and (value < SMALL_CODE or names_labels(name)):
            continue
        if count == 1 and value not in large:
            continue
        others = ~np.isin(distinct, [value, *large, *suspects])
        readings = distinct[others]
        rows = int(counts[others].sum())
        verdict = _judge(value, count, readings, rows)
        if verdict == "reading" and len(readings) >= MIN_VARIETY:
            bulk = _without_strays(readings, counts[others])
            if _judge(value, count, bulk, rows) == "code":
                verdict = "doubtful"
        if verdict == "code" and _could_be_meant(value, name, readings):
            verdict = "doubtful"
        if verdict != "reading":
            suspects[value] = verdict
    return suspects


def _find_codes(columns: dict[str, np.ndarray], like: Precedent) -> Missing:
    """Each column's codes. One that is proven in a column settles doubts in others."""
    suspects = {name: _suspects(name, values) for name, values in columns.items()}
    proven = set(like.get("codes", []))
    for verdicts in suspects.values():
        proven |= {value for value in verdicts if verdicts[value] == "code"}
    codes = {}
    for name, values in columns.items():
        found = set(suspects[name])
        for code in proven:
            if code > 0 and (names_labels(name) or _PRICE_NAME.search(name)):
                continue
            if code in like.get("codes", []) or _stands_apart(code, values):
                found.add(code)
        low, high = like.get("ranges", {}).get(name, (0, 0))
        codes[name] = sorted(value for value in found if not low <= value <= high)
        doubtful = [value for value in codes[name] if value not in proven]
        if doubtful:
            value = doubtful[0]
            raise InputError(
                f"Column {name!r} holds {value:.10g} in {(values == value).sum()} "
                "rows, far from its other values: it may be a reading or a code for "
                f"none, so give missing=[{value:.10g}] (--missing) if it is a code, "
                "or missing=[] (--missing with no value) if it is real."
            )
    return codes


def _stands_apart(code: float, values: np.ndarray) -> bool:
    """Whether another column's code is one here too, even if it comes only once."""
    if code not in values:
        return False
    readings = np.unique(values[np.isfinite(values) & (values != code)])
    if not len(readings):
        return code < 0
    return _judge(code, MIN_REPEATS, readings, len(values)) != "reading"


def blank_marks(
    frame: pd.DataFrame, missing: Missing, repairs: list[Finding]
) -> pd.DataFrame:
    """Empty the cells of text that the user calls missing, such as "ERR"."""
    for name in columns_of_kind(frame, "O"):
        # A number waits for `blank_codes`: 0 may also be the hour in a time.
        words = [mark for mark in missing.get(name, []) if np.isnan(as_float(mark))]
        for mark in words:
            marked = as_text(frame[name]).str.strip() == str(mark)
            if marked.any():
                frame[name] = blanked(frame[name], marked)
                finding = f"missing-value code {mark}"
                repairs.append((name, finding, int(marked.sum()), "read as missing"))
    return frame


def blank_codes(
    frame: pd.DataFrame, missing: Missing, like: Precedent, repairs: list[Finding]
) -> tuple[pd.DataFrame, Precedent]:
    """Make infinities and codes NaN. Those of a column not in `missing` are sought."""
    columns = {name: frame[name].to_numpy() for name in columns_of_kind(frame, "if")}
    unlisted = {name: columns[name] for name in columns if name not in missing}
    found = _find_codes(unlisted, like)
    ranges = {}
    for name, values in columns.items():
        marks = missing[name] if name in missing else found[name]
        for code in [-np.inf, np.inf, *map(as_float, marks)]:
            coded = values == code
            if coded.any():
                values = np.where(coded, np.nan, values)
                frame[name] = values
                finding = f"missing-value code {code:g}"
                repairs.append((name, finding, int(coded.sum()), "read as missing"))
        low = float(np.fmin.reduce(values))
        high = float(np.fmax.reduce(values))
        if name in unlisted and (low < 0 or high >= SMALL_CODE):
            ranges[name] = [low, high]
    codes = {as_float(code) for marks in found.values() for code in marks}
    return frame, {"codes": sorted(codes), "ranges": ranges}
