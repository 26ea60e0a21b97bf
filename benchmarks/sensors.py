"""The soft sensor's accuracy on held-out data, against scikit-learn's PLS and SVR.

python benchmarks/sensors.py DATA_FOLDER

The folder holds indpensim_batches_1_10.csv and gas_turbine_emissions.csv. Every model
is fitted on the same rows and scored on rows that none has seen. RMSEs are means over
the choices of test batches. `ratio` is the sensor's over the best peer's, and
`worst_split` is the highest such ratio for a single choice.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import cached, publish
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import ssa_lib as ssa

MODELS = ["tuned", "PLS", "SVR, raw target", "SVR, scaled target"]


def cases(folder):
    """Each table with its targets, group, inputs, and choices of test rows."""
    plant = pd.read_csv(folder / "indpensim_batches_1_10.csv")
    plant = plant.rename(columns={"Penicillin concentration(P:g/L)": "penicillin"})
    online = plant.drop(
        columns=["penicillin", "batch_id", *plant.filter(regex="ffline|^Substrate")]
    )
    # Each batch is tested once.
    tests = [plant["batch_id"].isin([first, first + 5]) for first in range(1, 6)]
    yield (
        "IndPenSim (simulated)",
        plant,
        ["penicillin"],
        "batch_id",
        list(online.columns[online.nunique() > 1]),
        tests,
    )
    turbine = pd.read_csv(folder / "gas_turbine_emissions.csv")
    yield (
        "gas turbine",
        turbine,
        ["CO", "NOX"],
        None,
        list(turbine.columns[1:-2]),
        [turbine["year"] >= 2014],
    )
    batches = ssa.load_dataset("penicillin")
    tests = [batches["batch"] % 3 == rest for rest in range(3)]
    yield (
        "penicillin (simulated)",
        batches,
        ["penicillin"],
        "batch",
        list(batches.columns[1:-1]),
        tests,
    )
    meats = ssa.load_dataset("meats")
    yield (
        "meats",
        meats,
        ["water", "fat", "protein"],
        None,
        list(meats.columns[:-3]),
        [meats.index >= 172],
    )


@cached
def peers(x, y, groups, new_x):
    """The estimates of PLS with cross-validated components, and of two default SVRs.

    Both SVRs have standardised inputs; the target is raw, and then standardised.
    """
    components = {"n_components": range(1, min(x.shape[1], 25) + 1)}
    folds = TimeSeriesSplit(4) if groups is None else GroupKFold(4)
    pls = GridSearchCV(
        PLSRegression(), components, cv=folds, scoring="neg_mean_squared_error"
    ).fit(x, y, groups=groups)
    svr = make_pipeline(StandardScaler(), SVR())
    scaled = TransformedTargetRegressor(svr, transformer=StandardScaler())
    return [model.predict(new_x) for model in (pls, svr.fit(x, y), scaled.fit(x, y))]


def measure(table, targets, group, inputs, test, lags, **options):
    """A line of RMSEs for each target. The peers see the current readings only."""
    train, new = table[~test], table[test]
    sensor = ssa.SoftSensor(
        targets, group=group, inputs=inputs, lags=lags, progress=False, **options
    ).fit(train)
    tuned = sensor.predict(new)
    groups = None if group is None else train[group].to_numpy()
    for target in targets:
        others = peers(
            train[inputs].to_numpy(),
            train[target].to_numpy(),
            groups,
            new[inputs].to_numpy(),
        )
        errors = [
            ssa.score(new[target], estimate)["rmse"]
            for estimate in (tuned[target], *others)
        ]
        yield {"target": target} | dict(zip(MODELS, errors, strict=True))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    rows = []
    for name, table, targets, group, inputs, tests in cases(args.folder):
        choices_of_lags = [0] if group is None else [0, 1]
        for lags, test in product(choices_of_lags, tests):
            found = measure(table, targets, group, inputs, test, lags, n_jobs=args.jobs)
            rows += [{"data": name, "lags": lags, **line} for line in found]
    lines = pd.DataFrame(rows).set_index(["data", "target", "lags"])

    def ratio(errors):
        return errors["tuned"] / errors.drop(columns="tuned").min(axis=1)

    means = lines.groupby(level=[0, 1, 2], sort=False).mean()
    means = means.assign(
        ratio=ratio(means), worst_split=ratio(lines).groupby(level=[0, 1, 2]).max()
    )
    publish("sensors_accuracy", means)
    summary = {}
    picks = {"default": "first", "lags=1 where there are batches": "last"}
    for label, pick in picks.items():
        ratios = means["ratio"].groupby(level=[0, 1]).agg(pick)
        by_table = ratios.groupby(level=0).agg(gmean)
        summary[label] = {
            "over targets": gmean(ratios),
            "over tables": gmean(by_table),
            "worst": np.max(ratios),
        }
    publish(
        "sensors_summary", pd.DataFrame(summary).T.rename_axis("geometric mean ratio")
    )


if __name__ == "__main__":
    main()
