"""Each lesson's pipeline on files that are not bundled.

python benchmarks/lesson_pipelines.py DATA [FOLDER for the executed notebooks]

The pipeline is pasted into an empty notebook, with only its settings changed.
"""

import sys
from pathlib import Path

import pandas as pd
from common import publish, timed
from lesson_runs import pipeline_result

TITRE = "Penicillin concentration(P:g/L)"
ONLINE = (
    "inputs = [name for name in table "
    'if "offline" not in name and "Substrate" not in name]'
)

ROLES = ["tuned", "random search", "untuned", "linear"]
# lesson: the file, the other settings, the column of test RMSEs, and its rows in the
# order of ROLES
CASES = {
    "10": (
        "tetouan_load_hourly.csv",
        'target = "zone1_power"\nunit = "kW"',
        'scores["rmse"]',
        ["SSA-LSTM", "random-search LSTM", "untuned LSTM", "ridge"],
    ),
    "11": (
        "beijing_weather_daily.csv",
        'target = "dew_point"\nunit = "°C"\n'
        'inputs = list(table.columns.drop("n_hours"))',
        'scores["rmse"]',
        ["ISSA CNN-LSTM", "random CNN-LSTM", "untuned CNN-LSTM", "ridge"],
    ),
    "12": (
        "indpensim_batches_1_10.csv",
        f'target = "{TITRE}"\nunit = "g/L"\nbatch = "batch_id"\n{ONLINE}',
        'scores.loc["rmse"]',
        ["sparrows", "random search", "untuned regimes", "PLS"],
    ),
    "13": (
        "energy_efficiency.csv",
        'target = ["Y1", "Y2"]\nunit = "kWh/m²"\nshuffle = True',
        'scores.loc[labels[0], "rmse"]',
        ["SSA-BP", "random-search BP", "untuned BP", "ridge"],
    ),
}

folder = Path(sys.argv[1]).absolute()
rows = {}
for number, (file, settings, column, names) in CASES.items():
    keep = Path(sys.argv[2], f"{number}.ipynb") if sys.argv[2:] else None
    settings = f"table = ssa.read_table({str(folder / file)!r})\n{settings}"
    errors, seconds = timed(pipeline_result, number, settings, column, keep)
    by_role = errors[names].set_axis(ROLES).to_dict()
    rows[number, file] = by_role | {"seconds": round(seconds)}
publish("lesson_pipelines", pd.DataFrame(rows).T.rename_axis(["lesson", "file"]))
