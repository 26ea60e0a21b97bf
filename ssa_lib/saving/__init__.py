"""Write models, results and predictions, and never lose a file by it."""

from ssa_lib.saving.results import TEMPLATE_FILES, replacing, require_replaceable

__all__ = ["TEMPLATE_FILES", "replacing", "require_replaceable"]
