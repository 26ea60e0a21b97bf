"""What tuning gains in the SSA-LSTM lesson's own pipeline, over ten seeds.

python benchmarks/lesson_tuning.py
"""

import pandas as pd
from common import publish
from lesson_runs import pipeline_result

NETWORKS = ["untuned LSTM", "SSA-LSTM", "random-search LSTM"]

rows = {}
for seed in range(10):
    settings = f"seed = {seed}\nkeras_evals = 1"  # nothing depends on the small flock
    rows[seed] = pipeline_result("10", settings, 'scores["rmse"]')[NETWORKS]
    print(seed, rows[seed].round().to_dict(), flush=True)
table = pd.DataFrame(rows).T.rename_axis("seed")
for name in NETWORKS[1:]:
    gain = 100 * (1 - table[name] / table["untuned LSTM"])
    table[f"{name} gains (%)"] = gain.round(1)
publish("lesson_tuning", table)
