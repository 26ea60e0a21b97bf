"""Read, audit and encode users' tables, and put them on a time grid."""

from ssa_lib.tables.auditing import audit
from ssa_lib.tables.columns import find_column, target_column
from ssa_lib.tables.encoder import Encoder
from ssa_lib.tables.export import write_csv
from ssa_lib.tables.grid import Grid
from ssa_lib.tables.laboratory import REPORTED, join_lab, join_lab_file
from ssa_lib.tables.reader import load_dataset, read_table
from ssa_lib.tables.repairs import fill_short_gaps, repair_outliers
from ssa_lib.tables.stacks import require_one_series

__all__ = [
    "REPORTED",
    "Encoder",
    "Grid",
    "audit",
    "fill_short_gaps",
    "find_column",
    "join_lab",
    "join_lab_file",
    "load_dataset",
    "read_table",
    "repair_outliers",
    "require_one_series",
    "target_column",
    "write_csv",
]
