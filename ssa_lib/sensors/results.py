"""What the test rows showed of a sensor, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.evaluation import score
from ssa_lib.models.geometry import evenly, nearest
from ssa_lib.models.regimes import Survey
from ssa_lib.pipeline.selection import SEARCHED
from ssa_lib.pipeline.steps import Result
from ssa_lib.pipeline.team import Member, Team
from ssa_lib.sensors.blend_task import parameters_read
from ssa_lib.sensors.drift import Drift, first_errors
from ssa_lib.sensors.experience import Experience
from ssa_lib.sensors.fitted import FittedSensor
from ssa_lib.sensors.held import checksums
from ssa_lib.sensors.plant_table import PlantTable
from ssa_lib.sensors.samples import Samples
from ssa_lib.sensors.shutdowns import usual_values
from ssa_lib.sensors.task import SensorTask

COMPARED = ["tuned", "PLS", "dynamic PLS", "default SVR", "mean trajectory"]
_SEGMENTS = 5
_TYPICAL_ROWS = 200  # on which `importance` is measured
_DRIFT = ["sampled", "target", "measured", "estimate", "lower", "upper", "bias"]
_SCORES = ["rmse", "mae", "r2", "mse", "mape", "mape_left_out", "rows"]


def _regimes(task: SensorTask, result: Result) -> np.ndarray:
    """The winner's regime for each test row, from 1."""
    best = result.selection.best_params
    if best.get("family", task.settings.model) != "svr":
        return np.ones(len(task.plant.test), int)
    member = task.usual_member()
    member.params |= {"most_examples": None, "memory": "none", "totals": False}
    training, test = result.test_folds[0].examples(member)
    centres = Survey.of(training, member.seed).centres(best["regimes"])
    return nearest(test.x, centres) + 1


def predictions(task: SensorTask, result: Result) -> pd.DataFrame:
    """Every model's estimates for the test rows: a line for each row and target."""
    plant = task.plant
    table = plant.table
    test = plant.test
    place = {
        "batch": "all" if plant.group is None else table[plant.group].to_numpy()[test],
        "regime": _regimes(task, result),
        "segment": np.arange(len(test)) * _SEGMENTS // len(test) + 1,
    }
    estimates = result.tested | {"tuned": result.tested[SEARCHED]}
    arrays = {"actual": plant.y[test]} | {name: estimates[name] for name in COMPARED}
    lines = []
    for column, target in enumerate(plant.targets):
        values = {name: array[:, column] for name, array in arrays.items()}
        lines.append(
            pd.DataFrame(place | {"target": target} | values, table.index[test])
        )
    return pd.concat(lines).dropna(subset="actual")


def compared(test: pd.DataFrame) -> list[str]:
    """The models in `predictions`. Before format 4 there was no dynamic PLS."""
    return [model for model in COMPARED if model in test]


def errors(test: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """The scores of `predictions` by model and target, and by one more column."""
    keys = ["target"] if by is None else ["target", by]
    lines = []
    for values, rows in test.groupby(keys, sort=by in ("regime", "segment")):
        which = dict(zip(keys, values, strict=True))
        for model in compared(test):
            scores = score(rows["actual"], rows[model])
            lines.append({"model": model, **which, **scores, "rows": len(rows)})
    table = pd.DataFrame(lines)[["model", *keys, *_SCORES]]
    return table.astype({"mape_left_out": int})


def fitted(task: SensorTask, result: Result) -> FittedSensor:
    """The searched team, as refitted on all rows, with its out-of-sample errors."""
    plant = task.plant
    columns = task.final_columns
    assert isinstance(result.all_rows, Samples)
    validation_errors = result.selection.validated[SEARCHED] - task.validated
    test_errors = result.tested[SEARCHED] - plant.y[plant.test]
    coverage = task.settings.coverage
    drifts = [
        Drift(first_errors(parts, coverage), coverage, y[np.isfinite(y)][-1].item())
        for *parts, y in zip(validation_errors.T, test_errors.T, plant.y.T, strict=True)
    ]
    n_readings = plant.readings.shape[1]
    believed = columns.recall.sound(plant.readings[plant.running])
    experience = Experience.fit(believed, columns.x[:, :n_readings])
    is_off = experience.switched_off(plant.readings[~plant.running])
    experience.when_off = usual_values(plant.y_in_shutdowns[is_off], coverage)
    measured = np.isfinite(plant.y).any(axis=1)
    return FittedSensor(
        targets=plant.targets,
        encoder=plant.encoder,
        experience=experience,
        recall=columns.recall,
        history=plant.history,
        scales=result.all_rows.scales,
        team=result.fitted,
        drifts=drifts,
        typical=columns.x[evenly(np.arange(len(columns.x)))[:_TYPICAL_ROWS]],
        learnt=[checksums(plant.readings[measured], y) for y in plant.y[measured].T],
    )


def drift(sensor: FittedSensor) -> pd.DataFrame:
    """A line for each laboratory value, in the order of the samples."""
    lines = []
    for target, each in zip(sensor.targets, sensor.drifts, strict=True):
        for result in sorted(each.results, key=lambda result: result.sampled):
            bias, half_width = each.at(result.sampled, result.batch)
            estimate = result.estimate + bias
            interval = (estimate - half_width, estimate + half_width)
            lines.append(
                (result.sampled, target, result.value, estimate, *interval, bias)
            )
    table = pd.DataFrame(lines, columns=_DRIFT).set_index("sampled")
    return table.set_axis(sensor.history.clock.as_index(table.index))


def _described(member: Member, target: int, searched: list[str]) -> dict[str, Any]:
    """A member's share of one target, and the parameters that its family reads."""
    params = member.params
    description = {"share": float(np.take(member.share, target, mode="clip"))}
    if "family" in params:
        searched = ["family", *parameters_read(params)]
    description |= {key: params[key] for key in searched if key in params}
    if "components" in params:
        description["components"] = params["components"][target]
    return description


def teams(team: Team, task: SensorTask) -> list[list[dict[str, Any]]]:
    """For each target, the configurations that are averaged, with their shares."""
    return [
        [_described(member, target, list(task.space)) for member in team]
        for target in range(len(task.plant.targets))
    ]


def parts(plant: PlantTable) -> pd.Series:
    """The part that each row was in, in the order of the user's table."""
    names = pd.Series("not used", plant.table.index, name="part")
    names.iloc[~plant.running] = "shutdown"
    names.iloc[plant.development] = "training and validation"
    names.iloc[plant.test] = "test"
    return names.iloc[np.argsort(plant.order)]
