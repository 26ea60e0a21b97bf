"""Tell a logger's code for a missing reading, such as -9999, from a real extreme."""

import re

import numpy as np
import pandas as pd

from ssa_lib.tables.columns import columns_of_kind
from ssa_lib.tables.repairs import Finding

# Runs of nines, and the ends of the ranges of 16-bit integers.
_CODE = re.compile(r"-?(9{2,}(\.9+)?|9{3,}\.0+1?|3276[678]|65535)")
LARGE_CODE = 999  # a smaller code, such as 99, is often a real reading

# A code is at least so many times as far from zero as the nearest reading.
CODE_FACTOR = 2
TWO_DIGIT_CODE_FACTOR = 5  # for 99 and 99.9, which may be percentages


def _looks_like_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.10g}"))


def _is_code(extreme: float, values: np.ndarray) -> bool:
    """Whether this extreme looks like a code, and lies too far from the readings."""
    if not _looks_like_code(extreme):
        return False
    others = values[(values != extreme) & np.isfinite(values)]
    large = np.unique(others[abs(others) >= LARGE_CODE])
    other_codes = [value for value in large if _looks_like_code(value)]
    readings = others[~np.isin(others, other_codes)]

    large_negative = extreme <= -LARGE_CODE
    if len(readings) == 0:
        return large_negative
    if not large_negative and (values == extreme).sum() < 2:
        return False  # once may be chance

    # A code also lies beyond the readings by more than their whole range.
    low = readings.min()
    high = readings.max()
    if extreme < 0:
        return low >= 0 or extreme < min(CODE_FACTOR * low, 2 * low - high)
    factor = TWO_DIGIT_CODE_FACTOR if extreme < 100 else CODE_FACTOR
    return low < high and extreme > max(factor * high, 2 * high - low)


def _find_code(values: np.ndarray) -> float | None:
    """The lowest or else the highest value, if it is infinite or a code."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if np.isinf(extreme) or _is_code(extreme, values):
            return extreme
    return None


def blank_codes(frame: pd.DataFrame, repairs: list[Finding]) -> pd.DataFrame:
    """Make infinities and missing-value codes NaN."""
    for name in columns_of_kind(frame, "if"):
        values = frame[name].to_numpy()
        code = _find_code(values)
        while code is not None:
            coded = values == code
            values = np.where(coded, np.nan, values)
            frame[name] = values
            finding = f"missing-value code {code:g}"
            repairs.append((name, finding, int(coded.sum()), "read as missing"))
            code = _find_code(values)
    return frame
