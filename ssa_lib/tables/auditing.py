"""Every repair made to a table and every doubt about it, as a table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.tables.encoder import classify
from ssa_lib.tables.grid import Grid, conflicts
from ssa_lib.tables.repairs import TAILS, Finding, copied_rows, outlying


def audit(frame: pd.DataFrame) -> pd.DataFrame:
    """What `read_table` repaired, then what is doubtful in the times and in each column. The frame is not changed."""
    findings = [*frame.attrs.get("repairs", []), *_time_findings(frame)]
    for _, column in frame.items():
        findings += _column_findings(column)
    return pd.DataFrame(
        findings, columns=["column", "finding", "count", "action"]
    ).astype({"count": int})


def _time_findings(frame: pd.DataFrame) -> Iterator[Finding]:
    if not isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        yield (
            "",
            "no time column",
            len(frame),
            "rows are taken as steps, in their order",
        )
        return
    name = frame.index.name or "time"
    if frame.index.has_duplicates:
        if copies := int(copied_rows(frame).sum()):
            yield name, "identical duplicate rows", copies, "collapsed for a forecast"
        if len(clashes := conflicts(frame)):
            finding = f"conflicting readings at one time, first of {clashes.iloc[0]!r} at {clashes.index[0]}"
            yield (
                name,
                finding,
                len(clashes),
                "all kept; a forecast needs one row a time",
            )
    try:
        grid = Grid.of(frame)
        labels, steps = grid.locate(frame)
    except InputError as error:
        yield (
            name,
            "no regular steps",
            len(frame),
            f"kept, but cannot be forecast. {error}",
        )
        return
    if isinstance(frame.index, pd.DatetimeIndex) and (
        moved := int((labels[steps] != frame.index).sum())
    ):
        yield (
            name,
            f"times slightly off the steps of {grid}",
            moved,
            "moved to the nearest step for a forecast",
        )
    absent = np.bincount(steps) == 0
    if absent.any():
        finding = (
            f"gaps: steps of {grid} with no row, first at {labels[absent.argmax()]}"
        )
        yield name, finding, int(absent.sum()), "kept as missing values, not closed up"


def _column_findings(column: pd.Series) -> Iterator[Finding]:
    name, (kind, values) = column.name, classify(column)
    if kind == "category":
        yield (
            name,
            "text with few categories",
            column.nunique(),
            "one-hot encoded as an input",
        )
    elif kind != "number":
        yield name, kind, len(column), "left out of the inputs"
    missing = np.isnan(values) if kind == "number" else column.isna().to_numpy()
    if kind != "empty" and missing.any():
        yield (
            name,
            "missing values",
            int(missing.sum()),
            "may be filled as an input; never scored as a target",
        )
    if kind == "number":
        known = values[~missing]
        sample = (
            known
            if len(known) <= 50_000
            else np.random.default_rng(0).choice(known, 50_000)
        )
        far = known[outlying(known, *np.quantile(sample, TAILS))]
        if len(far):
            yield (
                name,
                f"outliers, as far as {far[np.abs(far - sample.mean()).argmax()]:g}",
                len(far),
                "kept",
            )
