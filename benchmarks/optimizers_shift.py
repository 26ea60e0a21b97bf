"""How much worse each optimiser does when the optimum leaves the centre of the box.

python benchmarks/optimizers_shift.py

Geometric means over the ten classic functions whose optimum is at or next to the
origin, in 10-D, with 200 evaluations. Errors are floored at 1e-12, which understates
the ratio of a biased optimiser. `step` takes whole values, so a run that ends on 0
instead of 1 counts as twelve decades: the last column leaves it out.
"""

import numpy as np
import pandas as pd
from common import cached, publish
from scipy.stats import gmean

import ssa_lib as ssa
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.optimizers.functions import FUNCTIONS, Problem

CENTRED = [name for name, (_, _, optimum) in FUNCTIONS.items() if optimum in (0, 1)]


def errors(optimizer, name, seed):
    """The best values found on the centred function and on a shifted one."""
    centred = Problem(name, 10)
    return [
        ssa.minimize(f, f.bounds, optimizer, 200, seed).fun
        for f in (centred, centred.shifted(seed))
    ]


def main():
    rows = {}
    for optimizer in OPTIMIZERS:
        run = cached(errors) if optimizer == "tpe" else errors
        n_seeds = 6 if optimizer == "tpe" else 20
        found = []
        for name in CENTRED:
            found.append([run(optimizer, name, seed) for seed in range(n_seeds)])
        centred, shifted = gmean(np.maximum(found, 1e-12), axis=1).T
        ratios = shifted / centred
        rows[optimizer] = {
            "seeds": n_seeds,
            "error, centred": gmean(centred),
            "error, shifted": gmean(shifted),
            "ratio": gmean(ratios),
            "ratio without step": gmean(np.delete(ratios, CENTRED.index("step"))),
        }
    publish("optimizers_shift", pd.DataFrame(rows).T.rename_axis("optimiser"))


if __name__ == "__main__":
    main()
