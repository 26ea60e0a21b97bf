"""A fitted sensor's test scores in plain words."""

from typing import Any

import pandas as pd

from ssa_lib.evaluation import score
from ssa_lib.pipeline.verdict import against
from ssa_lib.sensors.settings import SensorSettings

_FEW_BATCHES = 5
_MOST_NAMED = 5


def _how_tested(test: pd.DataFrame, n_rows: int, settings: SensorSettings) -> str:
    if settings.group is not None:
        n_batches = test["batch"].nunique()
        batches = "batch" if n_batches == 1 else "batches"
        return f"Tested on {n_batches} whole {batches} held out."
    which = "randomly chosen" if settings.shuffle else "last"
    return f"Tested on the {n_rows:,} {which} rows."


def _findings(target: object, rows: pd.DataFrame, grouped: bool) -> list[str]:
    """One target's result against the best of the simple models."""
    names = {
        "PLS": "PLS",
        "dynamic PLS": "dynamic PLS",
        "default SVR": "the default SVR",
        "mean trajectory": "the mean trajectory" if grouped else "the mean",
    }
    overlap = 1
    if grouped:  # the errors within a batch are alike, so many rows count as few
        batches = [batch for _, batch in rows.groupby("batch", sort=False)]
        rows = pd.concat(batches)
        overlap = max(len(batch) for batch in batches)

    actual = rows["actual"]
    rivals = [name for name in names if name in rows]
    rival = min(rivals, key=lambda name: score(actual, rows[name])["rmse"])
    outcome = against(names[rival], actual, rows["tuned"], rows[rival], overlap)
    r2 = score(actual, rows["tuned"])["r2"]
    fit = f"an R² of {r2:.3f}" if pd.notna(r2) else "no R², as the test is constant"
    lines = [
        f"{target}: the sensor has {fit}. "
        f"Beside the best simple model, it is {outcome}."
    ]
    if r2 <= 0:
        lines.append(
            "That is no better than a constant at the test rows' mean: "
            "do not rely on it."
        )
    return lines


def _cautions(test: pd.DataFrame, n_inputs: int, settings: SensorSettings) -> list[str]:
    grouped = settings.group is not None
    lines = []
    if grouped and test["batch"].nunique() < _FEW_BATCHES:
        lines.append(
            "So few batches make a rough test: "
            "another choice of them may give quite different scores."
        )
    if grouped and settings.model is not None and not settings.lags:
        lines.append(
            "If the target builds up during a batch, try lags=1, "
            "which adds each input's total so far."
        )
    if settings.shuffle and not grouped:
        lines.append(
            "Rows were shuffled: if neighbouring rows resemble each other, "
            "these scores are too good."
        )
    if settings.inputs is None:
        lines.append(
            f"All {n_inputs} usable columns were inputs: "
            "leave out any that is not known online."
        )
    return lines


def verdict(
    test: pd.DataFrame,
    parts: pd.Series,
    n_inputs: int,
    left_out: dict[Any, str],
    settings: SensorSettings,
) -> str:
    """`test` is the sensor's `predictions_`, and `parts` its `parts_`."""
    lines = [_how_tested(test, (parts == "test").sum(), settings)]
    for target, rows in test.groupby("target", sort=False):
        lines += _findings(target, rows, grouped=settings.group is not None)
    lines += _cautions(test, n_inputs, settings)
    if n_shut_down := (parts == "shutdown").sum():
        lines.append(
            f"{n_shut_down:,} rows of shutdowns, with the target and most inputs at "
            "zero or frozen, were neither learnt from nor scored."
        )
    if left_out:
        reasons = [f"{label!r} ({why})" for label, why in left_out.items()]
        rest = " …" * (len(reasons) > _MOST_NAMED)
        lines.append(f"Left out: {', '.join(reasons[:_MOST_NAMED])}{rest}.")
    return "\n".join(lines)
