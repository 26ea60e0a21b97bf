"""Simulated tables, and a user's own models, for several test files."""

import numpy as np
import pandas as pd
from optuna.distributions import IntDistribution
from sklearn.ensemble import ExtraTreesRegressor


def hourly(rows=600, seed=0):
    """An hourly load with a daily cycle, driven by temperature and holidays."""
    rng = np.random.default_rng(seed)
    temperature = 15 + np.cumsum(rng.normal(0, 0.3, rows))
    holiday = np.repeat(rng.random(rows // 6 + 1) < 0.3, 6)[:rows].astype(float)
    cycle = 20 * np.sin(2 * np.pi * np.arange(rows) / 24)
    columns = {
        "load": 100 + cycle + 2 * temperature - 15 * holiday + rng.normal(0, 1, rows),
        "temperature": temperature,
        "feels_like": temperature + rng.normal(0, 0.2, rows),
        "holiday": holiday,
    }
    times = pd.date_range("2024-01-01", periods=rows, freq="h", name="time")
    return pd.DataFrame(columns, times)


def daily_sales(n_days=1090, end="2024-11-26", seed=0):
    """About 100 a day, with a weekly pattern, a slow wave and noise of 3%."""
    days = pd.date_range(end=end, periods=n_days, name="time")
    week = np.array([90, 95, 100, 100, 110, 120, 85])[days.day_of_week]
    slow = 1 + 0.1 * np.sin(np.arange(n_days) / 58)
    noise = np.random.default_rng(seed).normal(1, 0.03, n_days)
    return pd.DataFrame({"sales": week * slow * noise}, days)


def plant(n_batches=8, length=25):
    """Batches whose titre and waste are curved functions of the feed."""
    rng = np.random.default_rng(0)
    n_rows = n_batches * length
    table = pd.DataFrame(
        {
            "run": np.repeat([f"B{i}" for i in range(n_batches)], length),
            "age": np.tile(np.arange(length) / 2, n_batches),
            "feed": rng.uniform(0, 3, n_rows),
            "line": rng.choice(["east", "west"], n_rows),
        }
    )
    titre = np.sin(2 * table["feed"]) + table["age"] / 5 + (table["line"] == "east")
    titre += rng.normal(0, 0.02, n_rows)
    return table.assign(titre=titre, waste=100 * table["feed"] ** 2)


def attention(params, input_shape, horizon):
    """A small self-attention network, as a user would write it."""
    import keras

    window = keras.Input(input_shape)
    x = keras.layers.Dense(params["units"], "relu")(window)
    recalled = keras.layers.MultiHeadAttention(params["heads"], 4)(x[:, -1:], x)
    x = keras.layers.Flatten()(x[:, -1:] + recalled)
    x = keras.layers.Dropout(params["dropout"])(x)
    return keras.Model(window, keras.layers.Dense(horizon)(x))


ATTENTION_SPACE = {"heads": IntDistribution(1, 3), "learning_rate": 0.01}
TREES = ExtraTreesRegressor(10)
TREES_SPACE = {"max_depth": IntDistribution(2, 8)}


def delayed_plant(rows=800):
    """`y` follows the heat now, and the feed five rows before. Its noise is 0.1."""
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=rows, freq="h", name="time")
    table = pd.DataFrame(rng.normal(size=(rows, 3)), times, ["feed", "heat", "idle"])
    table["twin"] = table["heat"] + rng.normal(0, 0.2, rows)
    y = table["feed"].shift(5, fill_value=0) + table["heat"] / 2
    return table.assign(y=y + rng.normal(0, 0.1, rows))
