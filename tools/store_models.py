"""Write a small model of each kind to tests/stored, in today's format.

Run it once, when `FORMAT` has been raised. It never replaces a stored model.
"""

import sys
from copy import deepcopy
from pathlib import Path

import ssa_lib as ssa
from ssa_lib.pipeline.model_files import FORMAT

TESTS = Path(__file__).parent.parent / "tests"
sys.path.insert(0, str(TESTS))
import simulated  # noqa: E402

QUICK = {"n_trials": 2, "epochs": 3, "n_jobs": 1, "progress": False}
TINY = {"units": 4, "learning_rate": 0.01}
ATTENTION = TINY | {"heads": 1}
TREES = simulated.TREES.set_params(n_estimators=2, max_depth=3)


def forecaster(**options):
    return ssa.Forecaster("load", 2, known=["holiday"], **QUICK | options)


def sensor(model, **options):
    return ssa.SoftSensor(["titre", "waste"], model, **QUICK | options)


MODELS = {
    "forecaster": forecaster(network="cnn-lstm", space=TINY | {"filters": 3}),
    "forecaster-blend": forecaster(n_trials=9, holidays="US", space={"units": 4}),
    "forecaster-morning": forecaster(gap=1, issued_at="21:00", split=(0.5, 0.25, 0.25)),
    "forecaster-rules": ssa.Forecaster("sales", 7, **QUICK),
    "forecaster-keras": forecaster(network=simulated.attention, space=ATTENTION),
    "forecaster-trees": forecaster(regressor=TREES),
    "sensor-blend": sensor(None, group="run", n_trials=8, space={"memory": "lags"}),
    "sensor-svr": sensor("svr", group="run"),
    "sensor-bp": sensor("bp", group="run"),
}

for name, model in MODELS.items():
    folder = TESTS / "stored" / f"{name}-{FORMAT}"
    if folder.exists():
        continue
    if name == "forecaster-rules":
        table = simulated.daily_sales(200, end="2024-05-28")
        table.loc[table.index.is_month_end, "sales"] *= 2
        expected = model.fit(table).predict().reset_index()
    elif isinstance(model, ssa.Forecaster):
        table = simulated.hourly(480 if model.issued_at else 120)
        table.iloc[-2 - model.gap :, 0] = None
        expected = model.fit(table).predict().reset_index()
    else:
        table = simulated.plant(4)
        later = table.tail(9).assign(run="later", titre=table["titre"] + 1)
        model.fit(table).update(later)
        rows = table.tail(4).reset_index(drop=True)
        expected = rows.assign(**deepcopy(model).predict(rows)[model.targets_])
    model.save(folder)
    expected.to_csv(folder / "expected.csv", index=False)
