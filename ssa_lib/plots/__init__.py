"""Figures. Each function takes and returns Matplotlib axes."""

from ssa_lib.plots.style import COLORS, use_style

__all__ = ["COLORS", "use_style"]
