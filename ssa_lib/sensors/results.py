"""What the test rows showed of a sensor, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.evaluation import score
from ssa_lib.models.geometry import nearest
from ssa_lib.models.pls import PLSFamily
from ssa_lib.models.regimes import Survey
from ssa_lib.pipeline.selection import SEARCHED
from ssa_lib.pipeline.steps import Result
from ssa_lib.pipeline.team import Member, Team
from ssa_lib.sensors.task import SensorTask

COMPARED = ["tuned", "PLS", "default SVR", "mean trajectory"]
_SEGMENTS = 5
_SCORES = ["rmse", "mae", "r2", "mse", "mape", "mape_left_out", "rows"]


def _regimes(task: SensorTask, result: Result) -> np.ndarray:
    """The winner's regime for each test row, from 1."""
    if task.settings.model != "svr":
        return np.ones(len(task.test), int)
    member = task.usual_member()
    training, test = result.test_folds[0].examples(member)
    n_regimes = result.selection.best_params["regimes"]
    centres = Survey.of(training, member.seed).centres(n_regimes)
    return nearest(test.x, centres) + 1


def predictions(task: SensorTask, result: Result) -> pd.DataFrame:
    """Every model's estimates for the test rows: a line for each row and target."""
    table = task.table
    test = task.test
    positions = np.searchsorted(task.held_out, test)
    place = {
        "batch": "all" if task.group is None else table[task.group].to_numpy()[test],
        "regime": _regimes(task, result),
        "segment": positions * _SEGMENTS // len(task.held_out) + 1,
    }
    estimates = result.tested | {"tuned": result.tested[SEARCHED]}
    arrays = {"actual": task.y[test]} | {name: estimates[name] for name in COMPARED}
    lines = []
    for column, target in enumerate(task.targets):
        values = {name: array[:, column] for name, array in arrays.items()}
        lines.append(
            pd.DataFrame(place | {"target": target} | values, table.index[test])
        )
    return pd.concat(lines).dropna(subset="actual")


def errors(test: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """The scores of `predictions` by model and target, and by one more column."""
    keys = ["target"] if by is None else ["target", by]
    lines = []
    for values, rows in test.groupby(keys, sort=by in ("regime", "segment")):
        which = dict(zip(keys, values, strict=True))
        for model in COMPARED:
            scores = score(rows["actual"], rows[model])
            lines.append({"model": model, **which, **scores, "rows": len(rows)})
    table = pd.DataFrame(lines)[["model", *keys, *_SCORES]]
    return table.astype({"mape_left_out": int})


def _described(member: Member, target: int, searched: list[str]) -> dict[str, Any]:
    description = {"share": member.share}
    if isinstance(member.family, PLSFamily):
        description["trend"] = 1.0  # all of its estimate is the PLS trend
    description |= {key: member.params[key] for key in searched if key in member.params}
    if "components" in member.params:
        own_output = target if member.output is None else 0
        description["components"] = member.params["components"][own_output]
    return description


def teams(team: Team, task: SensorTask) -> list[list[dict[str, Any]]]:
    """For each target, the configurations that are averaged, with their shares."""
    described = []
    for target in range(len(task.targets)):
        members = [member for member in team if member.output in (None, target)]
        described.append(
            [_described(each, target, list(task.space)) for each in members]
        )
    return described


def parts(task: SensorTask) -> pd.Series:
    """The part that each row was in, in the order of the user's table."""
    names = pd.Series("not used", task.table.index, name="part")
    names.iloc[task.development] = "training and validation"
    names.iloc[task.test] = "test"
    return names.iloc[np.argsort(task.order)]
