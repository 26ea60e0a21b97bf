"""Figures. Each function takes and returns Matplotlib axes."""

from ssa_lib.plots import diagrams
from ssa_lib.plots.forecasts import (
    backtest,
    correlations,
    correlogram,
    forecast,
    loss_curves,
    score_bars,
    split,
    step_errors,
)
from ssa_lib.plots.searches import search_progress
from ssa_lib.plots.sensors import (
    drift,
    error_histogram,
    errors_by,
    estimates,
    front,
    importance,
)
from ssa_lib.plots.style import COLORS, use_style

__all__ = [
    "COLORS",
    "backtest",
    "correlations",
    "correlogram",
    "diagrams",
    "forecast",
    "loss_curves",
    "score_bars",
    "split",
    "step_errors",
    "search_progress",
    "error_histogram",
    "errors_by",
    "estimates",
    "drift",
    "importance",
    "front",
    "use_style",
]
