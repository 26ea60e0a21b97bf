"""Sheets with a day in each row."""

import pandas as pd

from ssa_lib.tables.repairs import Finding


def one_time_a_row(frame: pd.DataFrame, repairs: list[Finding]) -> pd.DataFrame:
    return frame
