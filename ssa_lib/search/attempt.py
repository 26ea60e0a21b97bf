"""One call of an objective in a worker. Whatever happens, an `Outcome` comes back."""

import json
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ssa_lib.errors import one_line

Objective = Callable[[dict[str, Any]], Any]


@dataclass
class Outcome:
    """What became of a trial. `state` is the name of an Optuna `TrialState`."""

    state: str
    values: list[float] | None = None
    reports: list[float] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)


def failure(error: BaseException) -> Outcome:
    """A failed trial, with its cause on one line."""
    return Outcome("FAIL", notes={"cause": one_line(error)})


def attempt(
    number: int,
    objective: Objective,
    params: dict[str, Any],
    thresholds: Sequence[float],
    n_objectives: int,
) -> tuple[int, Outcome]:
    """Call the objective for trial `number`.

    If it yields a loss after each stage, prune it at the first that is above that
    stage's threshold.
    """
    start = time.perf_counter()
    try:
        result = objective(dict(params))
        if isinstance(result, Generator):
            outcome = _run_stages(result, thresholds, n_objectives)
        else:
            outcome = _completed(result, [], n_objectives)
    except (Exception, SystemExit) as error:
        # By name, so that a worker need not import Optuna.
        is_pruned = type(error).__name__ == "TrialPruned"
        outcome = Outcome("PRUNED") if is_pruned else failure(error)
    outcome.notes["seconds"] = time.perf_counter() - start
    return number, outcome


def _run_stages(
    stages: Generator[float, None, Any], thresholds: Sequence[float], n_objectives: int
) -> Outcome:
    reports: list[float] = []
    while True:
        try:
            report = float(next(stages))
        except StopIteration as end:
            result = end.value
            break
        stage = len(reports)
        reports.append(report)
        if stage < len(thresholds) and report > thresholds[stage]:
            return Outcome("PRUNED", reports=reports)
    if result is None and reports:
        result = reports[-1]
    return _completed(result, reports, n_objectives)


def _completed(result: Any, reports: list[float], n_objectives: int) -> Outcome:
    notes = dict(result) if isinstance(result, dict) else {"value": result}
    value = notes.pop("value")
    values = np.asarray(value, dtype=float).ravel()
    if len(values) != n_objectives or not np.isfinite(values).all():
        raise ValueError(
            f"the objective returned {value}, "
            f"where {n_objectives} finite number(s) were expected"
        )
    plain_notes = json.loads(json.dumps(notes, default=_plain))
    return Outcome("COMPLETE", values.tolist(), reports, plain_notes)


def _plain(note: Any) -> Any:
    """What the log keeps of a note that JSON cannot hold."""
    return note.tolist() if hasattr(note, "tolist") else repr(note)
