"""neuralforecast's LSTM and NHITS on one series.

series.py runs this with that library's own interpreter.

Arguments: a CSV with columns ds, y and any past inputs; horizon; validation rows; test
rows; the CSV to write. Both models stop early on the validation part, after at most 500
steps of 128 and 256 windows.
"""

import sys

import pandas as pd
import torch
from neuralforecast import NeuralForecast
from neuralforecast.models import LSTM, NHITS

source = sys.argv[1]
horizon, validation, test = map(int, sys.argv[2:5])
result = sys.argv[5]
torch.set_num_threads(1)
frame = pd.read_csv(source, parse_dates=["ds"])
hourly = frame.ds.diff().median() < pd.Timedelta("1D")
shared = {
    "h": horizon,
    "max_steps": 500,
    "val_check_steps": 50,
    "early_stop_patience_steps": 3,
    "scaler_type": "standard",
    "enable_progress_bar": False,
    "logger": False,
}
models = [
    LSTM(
        input_size=48 if hourly else 28,
        hist_exog_list=list(frame.columns[2:]),
        **shared,
    ),
    NHITS(input_size=168 if hourly else 28, windows_batch_size=256, **shared),
]
NeuralForecast(models, freq="h" if hourly else "D").cross_validation(
    frame.assign(unique_id=0),
    val_size=validation,
    test_size=test,
    n_windows=None,
    step_size=1,
).to_csv(result, index=False)
