"""One call of an objective, as it runs in a worker. Whatever happens, an `Outcome` comes back."""

import json
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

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
    return Outcome(
        "FAIL", notes={"cause": " ".join(f"{type(error).__name__}: {error}".split())}
    )


def attempt(
    number: int,
    objective: Objective,
    params: dict[str, Any],
    bars: Sequence[float],
    n_objectives: int,
) -> tuple[int, Outcome]:
    """Call the objective for trial `number`. If it yields scores, stop it at the first that is above its bar."""
    start = time.perf_counter()
    try:
        outcome = _judge(objective(dict(params)), bars, n_objectives)
    except (Exception, SystemExit) as error:
        outcome = (
            Outcome("PRUNED")
            if type(error).__name__ == "TrialPruned"
            else failure(error)
        )
    outcome.notes["seconds"] = time.perf_counter() - start
    return number, outcome


def _judge(result: Any, bars: Sequence[float], n_objectives: int) -> Outcome:
    reports: list[float] = []
    if isinstance(result, Generator):
        steps = result
        try:
            while True:
                reports.append(float(next(steps)))
                if len(reports) <= len(bars) and reports[-1] > bars[len(reports) - 1]:
                    return Outcome("PRUNED", reports=reports)
        except StopIteration as end:
            result = reports[-1] if end.value is None and reports else end.value
    notes = dict(result) if isinstance(result, dict) else {"value": result}
    value = notes.pop("value")
    values = np.asarray(value, dtype=float).ravel()
    if len(values) != n_objectives or not np.isfinite(values).all():
        raise ValueError(
            f"the objective returned {value}, where {n_objectives} finite number(s) were expected"
        )
    plain = json.loads(
        json.dumps(notes, default=lambda note: getattr(note, "tolist", note.__repr__)())
    )
    return Outcome("COMPLETE", values.tolist(), reports, plain)
