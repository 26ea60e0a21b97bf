"""Full trainings of the kit's networks, on configurations that no search chose."""

import joblib
import numpy as np
import pandas as pd
from scipy.stats import qmc

from ssa_lib.pipeline.objective import Objective
from ssa_lib.search.space import Cube
from ssa_lib.search.workers import workers


def even_sample(space, n):
    """Configurations from a Latin hypercube."""
    points = qmc.LatinHypercube(len(space), rng=0).random(n)
    return [Cube(space).decode(point) for point in points]


def train_all(task, configurations):
    """The validation RMSE of each configuration (row) after each epoch (column)."""
    folds = task.validation_folds(quick=False)
    objective = Objective(task.family, folds, task.measure, task.fixed, seed=0)
    members = [objective.member(params) for params in configurations]
    with workers(-1) as run:
        finals = run(joblib.delayed(objective.final)(member) for member in members)
    curves = []
    for params, final in zip(configurations, finals, strict=True):
        _, unit = folds[0].held_out.offset_and_unit(params)
        curves.append(unit * np.sqrt([each.validation_loss for each in final.history]))
    return pd.DataFrame(curves)
