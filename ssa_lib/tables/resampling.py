"""Readings at a longer step."""

import pandas as pd

from ssa_lib.tables.repairs import Finding


def resample(
    frame: pd.DataFrame, step: str | None, repairs: list[Finding]
) -> pd.DataFrame:
    return frame
