"""The scores and the tests as text, as a thesis prints them."""

import math
from typing import NamedTuple

import pandas as pd

from ssa_lib.optimizers.base import counted
from ssa_lib.pipeline.verdict import SIGNIFICANCE

METRICS = {"mae": "MAE", "rmse": "RMSE", "mape": "MAPE (%)", "r2": "R²"}
_NO_VALUE = "–"
_MINUS = "−"
_FIGURES = 4  # significant ones, of a column's median
_WRITTEN_IN_FULL = range(-2, 7)  # powers of ten; others would not fit across a page
_SMALLEST_P_SHOWN = 0.001


class Table(NamedTuple):
    """`cells` holds text, and has a row for each model."""

    cells: pd.DataFrame
    caption: str


def score_table(scores: pd.DataFrame, n_seeds: int, n_values: int) -> Table:
    """Mean ± SD of each metric."""
    cells = dict(_mean_and_sd(scores, metric) for metric in METRICS)
    summary = f"mean ± standard deviation over {counted(n_seeds, 'seed')}"
    if n_seeds == 1:
        summary = "one seed, so no standard deviation"
    caption = f"Scores on the same {n_values:,} test values: {summary}."
    if n_seeds > 1:
        caption += " A score without ± is the same for every seed."
    return Table(pd.DataFrame(cells, _labels(scores)), caption)


def comparison_table(scores: pd.DataFrame, reference: str) -> Table:
    """Each other row against the reference."""
    rivals = scores.drop(index=reference)
    cells = {
        "RMSE change (%)": [_number(each, "+.1f") for each in rivals["rmse_change"]],
        "p (seeds)": list(map(_p_value, rivals["p_seeds"])),
        "p (period)": list(map(_p_value, rivals["p_period"])),
        "Verdict": list(rivals["verdict"]),
    }
    caption = (
        f"Test RMSE against that of {reference}. The p-values are Holm-corrected: "
        "over seeds by a rank test, and over the test period by the Diebold–Mariano "
        f"test. A row is better or worse than {reference} only if both are below "
        f"{SIGNIFICANCE}; between two models that no seed changes, the second decides."
    )
    return Table(pd.DataFrame(cells, _labels(rivals)), caption)


def _labels(scores: pd.DataFrame) -> pd.Index:
    labels = [
        f"{name} ({search})" if search in ("untuned", "baseline") else name
        for name, search in scores["search"].items()
    ]
    return pd.Index(labels, name="Model")


def _mean_and_sd(scores: pd.DataFrame, metric: str) -> tuple[str, list[str]]:
    """A heading, and cells with one number of decimals, to be read downwards."""
    heading = METRICS[metric]
    numbers = scores[[metric, f"{metric}_sd"]]
    usual = scores[metric].abs().dropna().median()
    magnitude = math.floor(math.log10(usual)) if 0 < usual < math.inf else 0
    if magnitude not in _WRITTEN_IN_FULL:
        heading += f" (in 1e{magnitude})"
        numbers = numbers / 10.0**magnitude
        magnitude = 0
    form = f".{max(0, _FIGURES - 1 - magnitude)}f"
    cells = []
    for mean, sd in numbers.to_numpy():
        spread = f" ± {sd:{form}}" if sd > 0 else ""
        cells.append(_number(mean, form) + spread)
    return heading, cells


def _number(value: float, form: str) -> str:
    return _NO_VALUE if math.isnan(value) else f"{value:{form}}".replace("-", _MINUS)


def _p_value(value: float) -> str:
    if value < _SMALLEST_P_SHOWN:
        return f"< {_SMALLEST_P_SHOWN}"
    return _number(value, ".3f")
