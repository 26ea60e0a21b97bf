"""Tune forecasters and soft sensors with the Sparrow Search Algorithm.

Names are imported on first use, so a worker or a command pays only for what it needs.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "minimize": "optimizers",
    "describe_search": "optimizers",
    "SparrowSampler": "search.sampler",
    "tune": "search.tuning",
    "SparrowSearchCV": "search.cv",
    "pareto_front": "search.pareto",
    "topsis": "search.pareto",
    "read_table": "tables",
    "load_dataset": "tables",
    "audit": "tables",
    "join_lab": "tables",
    "Forecaster": "forecasting.forecaster",
    "make_windows": "forecasting.windows",
    "train_network": "models.trainer",
    "find_periods": "forecasting.diagnostics",
    "collinearity": "forecasting.diagnostics",
    "SoftSensor": "sensors.sensor",
    "simulate_penicillin": "sensors.penicillin",
    "score": "evaluation",
    "diebold_mariano": "evaluation",
    "compare": "evaluation",
    "experiment": "experiments.running",
    "contestants": "experiments.short_names",
    "Experiment": "experiments.results",
    "load": "pipeline.model_files",
    "InputError": "errors",
}
__all__ = [*_HOMES, "plots"]


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("ssa_lib.plots")
    if name in _HOMES:
        return getattr(import_module(f"ssa_lib.{_HOMES[name]}"), name)
    raise AttributeError(f"ssa_lib has no name {name!r}; it has {', '.join(__all__)}")


def __dir__() -> list[str]:
    return __all__
