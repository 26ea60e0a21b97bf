"""A fitted soft sensor's results, in the words and tables of its report."""

from typing import Any

import pandas as pd

from ssa_lib.models.registry import family_for
from ssa_lib.reports.formats import number
from ssa_lib.reports.summaries import how_tuned, members_table
from ssa_lib.sensors.sensor import SoftSensor


def _label(sensor: SoftSensor, member: dict[str, Any]) -> str:
    return family_for(member.get("family", sensor.settings_.model)).label


def subtitle(sensor: SoftSensor) -> str:
    """What the sensor reads, and which model and search made it."""
    labels = [_label(sensor, member) for team in sensor.teams_ for member in team]
    n_inputs = len(sensor.inputs_)
    inputs = "1 input" if n_inputs == 1 else f"{n_inputs:,} inputs"
    return f"Estimated from {inputs}. {how_tuned(sensor, labels)}"


def scores(sensor: SoftSensor, target: Any) -> pd.DataFrame:
    """Each model's test scores for one target."""
    table = sensor.scores_[sensor.scores_["target"] == target].set_index("model")
    table = table[["rmse", "mae", "r2", "mape", "mape_left_out"]]
    return (
        table if table["mape_left_out"].any() else table.drop(columns="mape_left_out")
    )


def key_figures(sensor: SoftSensor, target: Any) -> dict[str, float]:
    """One target's test error beside that of the best simple model, and its R²."""
    table = scores(sensor, target)
    simple = table["rmse"].drop("tuned")
    return {
        f"typical error (RMSE) of {target} in the test": table.at["tuned", "rmse"],
        f"the same for the best simple model, {simple.idxmin()}": simple.min(),
        "R², where 1 is perfect and 0 is a constant": table.at["tuned", "r2"],
    }


def alt_text(sensor: SoftSensor, target: Any) -> str:
    """What the figure of the estimates shows."""
    rows = sensor.predictions_[sensor.predictions_["target"] == target]
    errors = (rows["tuned"] - rows["actual"]).abs()
    return (
        f"Line chart of {len(rows):,} estimates of {target}, with the measured values "
        f"as dots. They differ by {number(errors.mean())} on average, "
        f"and by {number(errors.max())} at most."
    )


def errors_by_part(sensor: SoftSensor, target: Any) -> pd.DataFrame:
    """The sensor's own errors in each segment, regime and batch of the test rows."""
    parts = []
    for by in ("segment", "regime", "batch"):
        if by == "segment" or sensor.predictions_[by].nunique() > 1:
            errors = sensor.errors(by)
            own = errors[(errors["model"] == "tuned") & (errors["target"] == target)]
            parts.append(own.set_axis([f"{by} {label}" for label in own[by]]))
    return pd.concat(parts)[["rows", "rmse", "mae", "r2"]].rename_axis("part")


def members(sensor: SoftSensor, target: Any) -> pd.DataFrame:
    """The models that make one target's estimate, each with its settings."""
    rows = []
    for member in sensor.teams_[sensor.targets_.index(target)]:
        names = [name for name in member if name not in ("family", "share")]
        params = {name: member[name] for name in names}
        if member["share"]:
            rows.append((_label(sensor, member), member["share"], params))
    return members_table(sorted(rows, key=lambda row: -row[1]))
