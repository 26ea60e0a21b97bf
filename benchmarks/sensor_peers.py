"""The ordinary soft sensors, built from scikit-learn alone.

Each is fitted on the earlier rows. PLS and ridge choose their settings, and the
dynamic ones their lags, by cross-validation within those rows.
"""

import numpy as np
import pandas as pd
from common import cached
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

LAGS = (0, 1, 2, 4, 8, 16, 32)
COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16, 20, 25)
PENALTIES = np.logspace(-3, 5, 9)
FOLDS = 4
MOST_COLUMNS = 1200


def lagged(inputs, batches, lags):
    """Before a batch's first row, that row is repeated."""
    by_batch = inputs.groupby(batches)
    first = by_batch.transform("first")
    blocks = [by_batch.shift(lag).fillna(first) for lag in range(lags + 1)]
    return np.hstack(blocks)


def pls(x):
    counts = [count for count in COMPONENTS if count <= x.shape[1]]
    return PLSRegression(), {"n_components": counts}


def ridge(_):
    return make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": PENALTIES}


def _estimates(earlier, later, inputs, target, group):
    table = pd.concat([earlier, later], ignore_index=True)
    readings = table[inputs].ffill().fillna(earlier[inputs].mean()).astype(float)
    batches = table[group] if group else np.zeros(len(table))
    known = np.flatnonzero(earlier[target].notna())
    y = earlier[target].to_numpy()[known]
    folds = TimeSeriesSplit(FOLDS).split(y)
    if group:
        folds = GroupKFold(FOLDS).split(y, groups=earlier[group].iloc[known])
    folds = list(folds)

    def searched(kind, choices_of_lags):
        found = []
        for lags in choices_of_lags:
            x = lagged(readings, batches, lags)
            search = GridSearchCV(*kind(x), cv=folds, scoring="neg_mean_squared_error")
            search.fit(x[known], y)
            found.append((search.best_score_, search.predict(x[len(earlier) :])))
        return max(found, key=lambda each: each[0])[1]

    def untuned(model):
        return model.fit(readings.iloc[known], y).predict(readings[len(earlier) :])

    lags = [each for each in LAGS if (each + 1) * len(inputs) <= MOST_COLUMNS]
    svr = make_pipeline(StandardScaler(), SVR())
    svr = TransformedTargetRegressor(svr, transformer=StandardScaler())
    estimates = {
        "PLS": searched(pls, [0]),
        "dynamic PLS": searched(pls, lags),
        "dynamic ridge": searched(ridge, lags),
        "default SVR": untuned(svr),
        "boosting": untuned(HistGradientBoostingRegressor(random_state=0)),
    }
    return pd.DataFrame(estimates, later.index)


def peer_estimates(plant):
    """A column for each peer, and a row for each of the plant's later rows."""
    return cached(_estimates)(*plant.split(), plant.inputs, plant.target, plant.group)
