"""What a tuned sensor has to beat."""

import numpy as np
import pandas as pd
from sklearn.svm import SVR

from ssa_lib.sensors.training import Training, in_units, linear, standardised

_SVR_ROWS = 5000


def pls(training: Training, x: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Partial least squares, with the given number of components for each target."""
    z, paths = (
        standardised(training.scales, x),
        zip(training.pls, components, strict=True),
    )
    return in_units(
        training.scales, np.transpose([linear(z, path[:, n]) for path, n in paths])
    )


def default_svr(training: Training, x: np.ndarray) -> np.ndarray:
    """scikit-learn's `SVR()` on standardised inputs and targets."""
    z, pairs = (
        standardised(training.scales, x),
        zip(training.known, training.u.T, strict=True),
    )
    estimates = [
        SVR().fit(training.z[rows[:_SVR_ROWS]], u[rows[:_SVR_ROWS]]).predict(z)
        for rows, u in pairs
    ]
    return in_units(training.scales, np.transpose(estimates))


def mean_trajectory(
    y: np.ndarray, ages: np.ndarray, new_ages: np.ndarray
) -> np.ndarray:
    """The training batches' mean at each age, joined by straight lines. It reads no input."""
    means = [
        column.dropna() for _, column in pd.DataFrame(y).groupby(ages).mean().items()
    ]
    return np.transpose([np.interp(new_ages, mean.index, mean) for mean in means])
