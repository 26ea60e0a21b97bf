"""The simple models that a sensor must beat. They are the same for any `model`."""

import numpy as np
import pandas as pd
from sklearn.svm import SVR

from ssa_lib.models import pls
from ssa_lib.models.regressor import RegressorFamily
from ssa_lib.pipeline.team import Fold, Member, try_member
from ssa_lib.sensors.columns import Columns
from ssa_lib.sensors.plant_table import PlantTable

_LAGS = (0, 2, 8, 32)  # among which dynamic PLS chooses
_VALIDATED_ROWS = 1500  # for each target, on either side of a fold
_LEARNT_ROWS = 5000


def baseline_estimates(plant: PlantTable, columns: Columns) -> dict[str, np.ndarray]:
    """Each baseline's estimates for the test rows."""
    splits = plant.folds()
    folds = [columns.fold(each, _VALIDATED_ROWS, _VALIDATED_ROWS) for each in splits]
    test = columns.fold((plant.development, plant.test), _LEARNT_ROWS)
    reach = columns.recall.memory.reach
    lags = np.unique(np.minimum(_LAGS, reach))
    estimates, errors = zip(*(_pls(each, folds, test) for each in lags), strict=True)
    best_lags = np.argmin(errors, axis=0)
    default_svr = Member(RegressorFamily(SVR()), _reading(lags=0), seed=0)
    return {
        "PLS": estimates[0],
        "dynamic PLS": np.choose(best_lags, estimates),
        "default SVR": try_member(default_svr, test),
        "mean trajectory": _mean_trajectory(plant),
    }


def _reading(lags: int) -> dict[str, object]:
    return {"memory": "lags", "reach": lags, "totals": False}


def _pls(lags: int, folds: list[Fold], test: Fold) -> tuple[np.ndarray, np.ndarray]:
    """With the components that validate best: its estimates, and its validation MSE."""
    member = Member(pls.PLSFamily(), _reading(lags), seed=0)
    examples = [fold.examples(member) for fold in folds]
    member.params |= member.family.prepare(examples, member.family.space, member.seed)
    errors = pls.validation_errors(examples)[1:].min(axis=0)
    return try_member(member, test), errors


def _mean_trajectory(plant: PlantTable) -> np.ndarray:
    """The earlier batches' mean at each age, joined by lines. It reads no input."""
    ages = np.zeros(len(plant.y), int)
    if plant.group is not None:
        ages = pd.Series(plant.batches).groupby(plant.batches).cumcount().to_numpy()
    earlier = pd.DataFrame(plant.y[plant.development])
    means = earlier.groupby(ages[plant.development]).mean()
    columns = []
    for _, mean in means.items():
        known = mean.dropna()
        columns.append(np.interp(ages[plant.test], known.index, known))
    return np.transpose(columns)
