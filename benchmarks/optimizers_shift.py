"""How much worse each optimiser does when the optimum leaves the centre of the box.

python benchmarks/optimizers_shift.py

Geometric means over the ten classic functions whose optimum is at or next to the origin, in 10-D, with 200
evaluations and six seeds. Errors are floored at 1e-12, which understates the ratio of a biased optimiser.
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
    return [ssa.minimize(f, f.bounds, optimizer, 200, seed).fun for f in (centred, centred.shifted(seed))]


def main():
    rows = {}
    for optimizer in OPTIMIZERS:
        run = cached(errors) if optimizer == "tpe" else errors
        found = [run(optimizer, name, seed) for name in CENTRED for seed in range(6)]
        centred, shifted = gmean(np.maximum(found, 1e-12))
        rows[optimizer] = {"error, centred": centred, "error, shifted": shifted, "ratio": shifted / centred}
    publish("optimizers_shift", pd.DataFrame(rows).T.rename_axis("optimiser"))


if __name__ == "__main__":
    main()
