"""What an experiment showed, and what it could not show, in sentences."""

from collections.abc import Iterable

import pandas as pd

from ssa_lib.evaluation import varies
from ssa_lib.experiments.entries import Entry
from ssa_lib.experiments.runs import Run
from ssa_lib.experiments.significance import beyond_reach
from ssa_lib.forecasting.backtest import cautions
from ssa_lib.optimizers.base import counted
from ssa_lib.pipeline.verdict import SIGNIFICANCE

_OUTCOMES = {  # a rival's verdict, as it is said of the reference
    "worse": "It beat {}.",
    "better": "It lost to {}.",
    "unclear": "It was not shown to differ from {}.",
}


def listed(items: Iterable[object]) -> str:
    """As in "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def findings(scores: pd.DataFrame, reference: str, n_seeds: int) -> list[str]:
    """The reference's error, and how it did against each other row."""
    rmse = scores["rmse"]
    sentences = [
        f"Over {counted(n_seeds, 'seed')}, {reference} had a mean test RMSE of "
        f"{rmse[reference]:.4g}."
    ]
    for verdict, sentence in _OUTCOMES.items():
        rivals = rmse[scores["verdict"] == verdict]
        if len(rivals):
            named = [f"{name} ({error:.4g})" for name, error in rivals.items()]
            sentences.append(sentence.format(listed(named)))
    return sentences


def doubts(runs: dict[str, list[Run]], rmse: pd.DataFrame, reference: str) -> list[str]:
    """What the runs gave cause to doubt. `rmse` has a row for each seed."""
    sentences = []
    for name, own in runs.items():
        n_same = (rmse[name] == rmse[reference]).sum()
        if name != reference and n_same:
            sentences.append(
                f"{name} gave exactly the results of {reference} with {n_same} of "
                f"{counted(len(rmse), 'seed')}: there, what sets them apart did not "
                "change the choice of model."
            )
        if n_failed := sum(run.n_failed for run in own):
            sentences.append(f"{counted(n_failed, 'trial')} of {name} failed.")
    for own in runs.values():
        for run in own:
            sentences += run.warnings
    return list(dict.fromkeys(sentences))


def too_few_seeds(
    rmse: pd.DataFrame, models: list[str], reference: str, families: list[list[str]]
) -> list[str]:
    """A sentence, if some test could not have succeeded. `families` are Holm's."""
    # One seed cannot show whether a model varies, so then all are taken to.
    varying = [name for name in models if len(rmse) == 1 or varies(rmse[name])]
    needed: dict[str, int] = {}
    for rivals in families:
        needed |= beyond_reach(len(rmse), varying, reference, rivals)
    if not needed:
        return []
    is_every_one = len(needed) == sum(map(len, families))
    which = "any model or baseline" if is_every_one else listed(needed)
    return [
        f"Too few seeds: with {len(rmse)}, the corrected p-value over seeds cannot "
        f"fall below {SIGNIFICANCE} against {which}, however large the difference. "
        f"Use at least {max(needed.values())}."
    ]


def too_few_trials(entries: list[Entry]) -> list[str]:
    """A sentence, if some optimiser had no trial, or some flock no time to move."""
    tuned = [entry for entry in entries if entry.is_tuned]
    idle = [entry.name for entry in tuned if not entry.n_proposed]
    hurried = [
        entry.name
        for entry in tuned
        if entry.n_proposed and entry.flock and entry.n_iterations < 1
    ]
    sentences = []
    if idle:
        sentences.append(
            f"Too few trials: every trial of {listed(idle)} was a fixed starting "
            "point, so the optimiser played no part."
        )
    if hurried:
        sentences.append(
            f"Too few trials: the search of {listed(hurried)} ended before its first "
            "iteration did, so it shows little more than its starting points."
        )
    return sentences


def on_the_test_part(test: pd.DataFrame, entry: Entry) -> list[str]:
    """Whether it is short, or percentages make no sense, as for degrees Celsius."""
    sentences = []
    if entry.is_forecaster:
        sentences += cautions(test, entry.settings["gap"] + entry.settings["horizon"])
    if test["actual"].min() < 0 < test["actual"].max():
        sentences.append("The test values change sign, so MAPE means little.")
    return sentences
