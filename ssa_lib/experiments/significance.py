"""Whether a difference from the reference is more than luck. Luck comes in two ways.

Another *seed* gives another model. The runs share one split, so they are two groups and
not pairs (lesson 16). Another *test period* gives other errors, which no number of
seeds can show: that is a question for Diebold and Mariano's test. A difference counts
only if it passes both.
"""

import itertools

import numpy as np
import pandas as pd

from ssa_lib.evaluation import compare, diebold_mariano, holm, smallest_p_value, varies
from ssa_lib.experiments.alignment import Aligned
from ssa_lib.pipeline.verdict import SIGNIFICANCE, beyond_rounding

COLUMNS = ["rmse_change", "p_seeds", "p_period", "verdict"]


def tested(
    rmse: pd.DataFrame, values: Aligned, reference: str, rivals: list[str]
) -> pd.DataFrame:
    """One family of comparisons, within which Holm's correction is made.

    `rmse` has a row for each seed, and a column for each model.
    """
    means = rmse.mean().apply(beyond_rounding, actual=values.test["actual"])
    table = pd.DataFrame(np.nan, rivals, COLUMNS)
    table["rmse_change"] = 100 * (means[rivals] / (means[reference] or np.nan) - 1)
    if rivals and len(rmse) > 1:
        compared = compare(rmse[[reference, *rivals]], paired=False)
        table["p_seeds"] = compared["p_holm"]
    over_time = {name: _over_time(values, name, reference) for name in rivals}
    table["p_period"] = holm(pd.Series({name: p for name, (_, p) in over_time.items()}))

    verdicts = []
    for name in rivals:
        no_luck = len(rmse) > 1 and not (varies(rmse[name]) or varies(rmse[reference]))
        over_seeds = no_luck or table.loc[name, "p_seeds"] < SIGNIFICANCE
        over_period = table.loc[name, "p_period"] < SIGNIFICANCE
        difference = means[name] - means[reference]
        agree = difference * over_time[name][0] > 0
        if over_seeds and over_period and agree:
            verdicts.append("better" if difference < 0 else "worse")
        else:
            verdicts.append("unclear")
    return table.assign(verdict=verdicts)


def _over_time(values: Aligned, name: str, reference: str) -> tuple[float, float]:
    """The difference in squared error, and its p-value."""
    rival = squared_errors(values, name) ** 0.5
    ours = squared_errors(values, reference) ** 0.5
    if len(ours) < 2:
        return np.nan, np.nan
    result = diebold_mariano(np.zeros(len(ours)), rival, ours, values.overlap)
    return result["difference"], result["p_value"]


def squared_errors(values: Aligned, name: str) -> pd.Series:
    """By origin, over seeds and steps. Those of the mean forecast would be too kind."""
    squares = (values.predicted[name] - values.test["actual"].to_numpy()) ** 2
    return pd.Series(squares.mean(axis=0)).groupby(values.test["origin"]).mean()


def beyond_reach(
    n_run: int, varying: list[str], reference: str, rivals: list[str]
) -> dict[str, int]:
    """The rivals whose `p_seeds` could not reach 0.05, with the seeds that each needs.

    `n_run` seeds were run, and they change the scores of the `varying` models.
    """
    both_vary = {}
    for name in rivals:
        vary = [name in varying, reference in varying]
        if any(vary):
            both_vary[name] = all(vary)

    needed: dict[str, int] = {}
    counts = itertools.count(1)
    while len(needed) < len(both_vary):
        n_seeds = next(counts)
        at_best = {
            name: smallest_p_value(n_seeds, both_vary[name]) for name in both_vary
        }
        for name, p_value in holm(pd.Series(at_best)).items():
            if p_value < SIGNIFICANCE:
                needed.setdefault(str(name), n_seeds)
    return {name: needed[name] for name in both_vary if needed[name] > n_run}
