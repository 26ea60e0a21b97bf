"""Every repair made to a table and every doubt about it, as a table."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.encoder import classify_coded, coded
from ssa_lib.tables.grid import Grid, conflicts
from ssa_lib.tables.repairs import TAILS, Finding, copied_rows, outlying

QUANTILE_SAMPLE = 50_000  # values: enough to place the tails, and quick to sort


def audit(frame: pd.DataFrame) -> pd.DataFrame:
    """What `read_table` repaired, then what is doubtful in the times and columns.

    The frame is not changed.
    """
    findings = list(frame.attrs.get("repairs", []))
    findings += _time_findings(frame)
    for _, column in frame.items():
        findings += _column_findings(column)
    table = pd.DataFrame(findings, columns=["column", "finding", "count", "action"])
    return table.astype({"count": int})


def _time_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    if not isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        action = "rows are taken as steps, in their order"
        yield "", "no time column", len(frame), action
        return
    name = frame.index.name or "time"
    if frame.index.has_duplicates:
        yield from _duplicate_findings(frame, name)
    yield from _step_findings(frame, name)


def _duplicate_findings(frame: pd.DataFrame, name: str) -> Iterator[Finding]:
    copies = int(copied_rows(frame).sum())
    if copies:
        yield name, "identical duplicate rows", copies, "collapsed for a forecast"
    clashes = conflicts(frame)
    if len(clashes):
        finding = (
            "conflicting readings at one time, "
            f"first of {clashes.iloc[0]!r} at {clashes.index[0]}"
        )
        yield name, finding, len(clashes), "all kept; a forecast needs one row a time"


def _step_findings(frame: pd.DataFrame, name: str) -> Iterator[Finding]:
    try:
        grid = Grid.of(frame)
        labels, steps = grid.locate(frame)
    except InputError as error:
        action = f"kept, but cannot be forecast. {error}"
        yield name, "no regular steps", len(frame), action
        return
    if isinstance(frame.index, pd.DatetimeIndex):
        moved = int((labels[steps] != frame.index).sum())
        if moved:
            finding = f"times slightly off the steps of {grid}"
            yield name, finding, moved, "moved to the nearest step for a forecast"
    absent = np.bincount(steps) == 0
    if absent.any():
        first_gap = labels[absent.argmax()]
        finding = f"gaps: steps of {grid} with no row, first at {first_gap}"
        yield name, finding, int(absent.sum()), "kept as missing values, not closed up"


def _column_findings(written: pd.Series) -> Iterator[Finding]:
    name = written.name
    column = coded(written)
    kind, values = classify_coded(written, column)
    if kind == "category":
        action = "one-hot encoded as an input"
        yield name, "text with few categories", column.nunique(), action
    elif kind != "number":
        yield name, kind, len(column), "left out of the inputs"
    missing = np.isnan(values) if kind == "number" else column.isna().to_numpy()
    if kind != "empty" and missing.any():
        action = "may be filled as an input; never scored as a target"
        yield name, "missing values", int(missing.sum()), action
    if kind == "number":
        yield from _outlier_findings(name, values[~missing])


def _outlier_findings(name: Hashable, known: np.ndarray) -> Iterator[Finding]:
    sample = known
    if len(known) > QUANTILE_SAMPLE:
        sample = np.random.default_rng(0).choice(known, QUANTILE_SAMPLE)
    low, high = np.quantile(sample, TAILS)
    outliers = known[outlying(known, low, high)]
    if len(outliers):
        farthest = outliers[np.abs(outliers - sample.mean()).argmax()]
        yield name, f"outliers, as far as {farthest:g}", len(outliers), "kept"
