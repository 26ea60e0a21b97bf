"""Real tuning problems: the best validation loss after 40 trials, over 10 seeds.

python benchmarks/optimizers_tuning.py

`guided` runs as `tune` runs it, in batches of four. Optuna's TPE runs one trial at a
time, which favours it.
None of these problems was used to develop `guided`. The peer's runs are cached.
"""

import functools
import warnings

import numpy as np
import optuna
import pandas as pd
from common import cached, publish
from optuna.distributions import CategoricalDistribution as Choice
from optuna.distributions import FloatDistribution as Float
from optuna.distributions import IntDistribution as Int
from sklearn import datasets
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

import ssa_lib as ssa
from ssa_lib.models.examples import Examples, Windows
from ssa_lib.models.lstm import LSTMFamily
from ssa_lib.models.training import last

SVR_SPACE = {
    "C": Float(0.01, 1e3, log=True),
    "gamma": Float(1e-5, 10, log=True),
    "epsilon": Float(1e-3, 1, log=True),
}
TREES = {
    "learning_rate": Float(0.01, 1, log=True),
    "max_depth": Int(1, 6),
    "min_samples_leaf": Int(1, 60, log=True),
}
TREES |= {"max_features": Float(0.1, 1)}
MLP = {
    "hidden_layer_sizes": Int(4, 64, log=True),
    "activation": Choice(["relu", "tanh", "logistic"]),
    "learning_rate_init": Float(1e-4, 0.3, log=True),
    "alpha": Float(1e-6, 10, log=True),
    "batch_size": Int(24, 128, log=True),
}
LSTM = {
    "window": Int(4, 26),
    "units": Int(4, 24, log=True),
    "rate": Float(1e-4, 0.3, log=True),
    "batch_size": Int(24, 128, log=True),
    "dropout": Float(0, 0.5),
}


def holdout(model, x, y, **fixed):
    """A model's RMSE in standard deviations, or its log loss, on 40% of the rows."""
    classifier = hasattr(model, "predict_proba")
    x_fit, x_check, y_fit, y_check = train_test_split(
        x, y if classifier else scale(y), test_size=0.4, random_state=0
    )
    scaler = StandardScaler().fit(x_fit)
    x_fit, x_check = scaler.transform(x_fit), scaler.transform(x_check)

    def objective(params):
        fitted = model(**params, **fixed).fit(x_fit, y_fit)
        if classifier:
            return log_loss(y_check, fitted.predict_proba(x_check))
        return root_mean_squared_error(y_check, fitted.predict(x_check))

    return objective


def lstm(series):
    """An LSTM that forecasts one step: validation RMSE in standard deviations."""
    rows = scale(series.dropna().to_numpy()[:620, None]).astype(np.float32)

    def examples(origins, window):
        return Examples(
            Windows(rows, origins, window, rows[:, :0], np.arange(0)), rows[origins + 1]
        )

    def objective(params):
        training = examples(np.arange(26, 410), params["window"])
        validation = examples(np.arange(410, 602), params["window"])
        rates = [params["rate"]] * 3
        params = params | {"base": "linear"}  # so that the outputs start at zero
        return (
            last(LSTMFamily().train(params, training, rates, 0, validation)).loss ** 0.5
        )

    return objective


@functools.cache
def problems():
    meats, penicillin = (
        ssa.load_dataset("meats"),
        ssa.load_dataset("penicillin").iloc[::7],
    )
    meats = meats.filter(like="x_").to_numpy(), meats["fat"].to_numpy()
    penicillin = (
        penicillin.drop(columns=["batch", "penicillin"]).to_numpy(),
        penicillin["penicillin"].to_numpy(),
    )
    diabetes, cancer = (
        datasets.load_diabetes(return_X_y=True),
        datasets.load_breast_cancer(return_X_y=True),
    )
    digits, seeded = (
        [part[:500] for part in datasets.load_digits(return_X_y=True)],
        {"random_state": 0},
    )
    return {
        "SVR, meats": (holdout(SVR, *meats), SVR_SPACE),
        "SVR, diabetes": (holdout(SVR, *diabetes, max_iter=20000), SVR_SPACE),
        "boosting, penicillin": (
            holdout(GradientBoostingRegressor, *penicillin, n_estimators=20, **seeded),
            TREES,
        ),
        "boosting, cancer": (
            holdout(
                HistGradientBoostingClassifier,
                *cancer,
                max_iter=12,
                max_bins=16,
                **seeded,
            ),
            TREES | {"l2_regularization": Float(1e-3, 100, log=True)},
        ),
        "MLP, digits": (holdout(MLPClassifier, *digits, max_iter=8, **seeded), MLP),
        "MLP, penicillin": (
            holdout(MLPRegressor, *penicillin, max_iter=12, **seeded),
            MLP,
        ),
        "LSTM, traffic": (lstm(ssa.load_dataset("traffic")["traffic"]), LSTM),
        "LSTM, load": (lstm(ssa.load_dataset("load")["load"]), LSTM),
    }


def tpe(name, seed):
    objective, space = problems()[name]
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    for _ in range(40):
        trial = study.ask(space)
        study.tell(trial, objective(trial.params))
    return study.best_value


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rows = {}
    for name, (objective, space) in problems().items():
        ours = np.array(
            [
                ssa.tune(objective, space, 40, seed=seed, progress=False).best_value
                for seed in range(10)
            ]
        )
        peer = np.array([cached(tpe)(name, seed) for seed in range(10)])
        rows[name] = {
            "guided": ours.mean(),
            "tpe": peer.mean(),
            "standard error of the difference": (ours - peer).std(ddof=1)
            / len(ours) ** 0.5,
            "seeds of 10 where guided is ahead": (ours < peer).sum(),
        }
    publish("optimizers_tuning", pd.DataFrame(rows).T.rename_axis("problem"))


if __name__ == "__main__":
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        main()
