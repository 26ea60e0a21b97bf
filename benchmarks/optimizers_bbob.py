"""Accuracy on the 24 BBOB functions (the `ioh` package), as mean log10 regret.

python benchmarks/optimizers_bbob.py

Lower is better. `guided` was developed on instances 1 to 6. The peers' runs are cached;
GPSampler needs PyTorch.
"""

import itertools

import ioh
import numpy as np
import optuna
import pandas as pd
from common import cached, publish

import ssa_lib as ssa
from ssa_lib.optimizers import OPTIMIZERS

INSTANCES = (11, 12, 13)
BUDGETS = (50, 100, 200)
SCHEDULED = ("ssa", "issa", "woa", "pso")  # their first moves depend on the budget


def regrets(optimizer, function, instance, d, n_evals):
    """How far above the optimum each evaluation of one run is."""
    problem = ioh.get_problem(function, instance, d)
    seed = 100 * instance + function
    if optimizer != "gp":
        result = ssa.minimize(problem, [(-5, 5)] * d, optimizer, n_evals, seed)
        return result.func_vals - problem.optimum.y
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    study.optimize(
        lambda trial: problem([trial.suggest_float(f"x{j}", -5, 5) for j in range(d)]),
        n_evals,
    )
    return np.array([trial.value for trial in study.trials]) - problem.optimum.y


def scores(optimizer, d, instances=INSTANCES, budgets=BUDGETS):
    """Log10 regret, floored at -8, for each problem (rows) and budget (columns)."""
    run = cached(regrets) if optimizer in ("tpe", "gp") else regrets
    lengths = budgets if optimizer in SCHEDULED else budgets[-1:]
    rows = {}
    for problem in itertools.product(range(1, 25), instances):
        runs = {n: run(optimizer, *problem, d, n) for n in lengths}
        rows[problem] = {n: runs.get(n, runs[budgets[-1]])[:n].min() for n in budgets}
    return np.log10(pd.DataFrame(rows).T.clip(lower=1e-8))


def summary(results, peer):
    """Each optimiser's mean at each budget, and how often it ends ahead of `peer`."""
    last = results[peer].columns[-1]
    table = pd.DataFrame({name: result.mean() for name, result in results.items()}).T
    table = table.rename(columns="log10 regret at {}".format).rename_axis("optimiser")
    wins = {
        name: 100 * (result[last] < results[peer][last]).mean()
        for name, result in results.items()
        if name != peer
    }
    return table.assign(**{f"% of problems ahead of {peer} at {last}": pd.Series(wins)})


def main():
    tables = {}
    guided = {}
    for d in (2, 5, 10):
        names = OPTIMIZERS if d == 5 else ("guided", "random", "tpe")
        results = {name: scores(name, d) for name in names}
        tables[d] = summary(results, "tpe")
        guided[d] = results["guided"]
    publish("optimizers_bbob", pd.concat(tables, names=["dimensions"]))
    gp = scores("gp", 5, INSTANCES[:1], BUDGETS[:2])
    publish(
        "optimizers_bbob_gp",
        summary({"guided": guided[5].loc[gp.index, gp.columns], "gp": gp}, "gp"),
    )


if __name__ == "__main__":
    main()
