"""Figures. Each function takes and returns Matplotlib axes."""

from ssa_lib.plots.searches import search_progress
from ssa_lib.plots.style import COLORS, use_style

__all__ = ["COLORS", "search_progress", "use_style"]
