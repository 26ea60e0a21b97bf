"""Wall-clock speed. Run it on an idle machine.

python benchmarks/optimizers_speed.py MEALPY_PYTHON

mealpy pins an old NumPy, so name the interpreter of a separate environment that
has mealpy 3.0.3.
"""

import argparse
import subprocess

import ioh
import numpy as np
import pandas as pd
from common import publish, timed
from threadpoolctl import threadpool_limits

import ssa_lib as ssa

MEALPY = """
import sys, time
import numpy as np
from mealpy import SSA, FloatVar

def sphere(x):
    global calls
    calls += 1
    return np.sum(x**2)

rates = []
for seed in range(5):
    bounds = FloatVar([-100] * 30, [100] * 30)
    problem = {"obj_func": sphere, "bounds": bounds, "minmax": "min", "log_to": None}
    calls, start = 0, time.perf_counter()
    getattr(SSA, sys.argv[1])(epoch=150, pop_size=30).solve(problem, seed=seed)
    rates.append(calls / (time.perf_counter() - start))
print(max(rates))
"""


def our_rate(vectorized):
    """Evaluations a second on a 30-D sphere with 30 birds.

    It is the best of five runs, as for mealpy.
    """
    sphere = (lambda x: np.sum(x**2, axis=1)) if vectorized else lambda x: np.sum(x**2)
    bounds = [(-100, 100)] * 30
    n_evals = 9000
    rates = []
    for seed in range(5):
        _, seconds = timed(
            ssa.minimize, sphere, bounds, "ssa", n_evals, seed, vectorized=vectorized
        )
        rates.append(n_evals / seconds)
    return max(rates)


def proposal_cost(optimizer, d):
    """Milliseconds a proposal, over 200 evaluations of each of four BBOB functions."""
    problems = [ioh.get_problem(function, 11, d) for function in (1, 8, 15, 21)]
    seconds = [
        timed(ssa.minimize, f, [(-5, 5)] * d, optimizer, 200)[1] for f in problems
    ]
    return np.mean(seconds) / 200 * 1000


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mealpy_python")
    python = parser.parse_args().mealpy_python
    rates = {
        f"mealpy {name}": float(subprocess.check_output([python, "-c", MEALPY, name]))
        for name in ("OriginalSSA", "DevSSA")
    }
    fastest = max(rates.values())
    rates["ssa, plain function"] = our_rate(False)
    rates["ssa, vectorised"] = our_rate(True)
    rates = pd.Series(rates)
    table = pd.DataFrame(
        {
            "thousand evaluations a second": rates / 1000,
            "times mealpy's faster": rates / fastest,
        }
    )
    publish("optimizers_speed", table.rename_axis("optimiser"))
    ssa.minimize(np.sum, [(0, 1)], "tpe", 1)  # its import is not part of a proposal
    costs = {
        name: {f"ms a proposal, {d}-D": proposal_cost(name, d) for d in (2, 5, 10)}
        for name in ("guided", "tpe")
    }
    publish("optimizers_proposal", pd.DataFrame(costs).T.rename_axis("optimiser"))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
