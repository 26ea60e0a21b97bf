import matplotlib
import numpy as np
import pandas as pd
import pytest

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def hourly():
    """Makes an hourly load with a daily cycle, driven by temperature and holidays."""

    def make(rows=600, seed=0):
        rng = np.random.default_rng(seed)
        hours = np.arange(rows)
        temperature = 15 + np.cumsum(rng.normal(0, 0.3, rows))
        holiday = np.repeat(rng.random(rows // 6 + 1) < 0.3, 6)[:rows].astype(float)
        load = (
            100
            + 20 * np.sin(2 * np.pi * hours / 24)
            + 2 * temperature
            - 15 * holiday
            + rng.normal(0, 1, rows)
        )
        columns = {
            "load": load,
            "temperature": temperature,
            "feels_like": temperature + rng.normal(0, 0.2, rows),
        }
        return pd.DataFrame(
            columns | {"holiday": holiday},
            pd.date_range("2024-01-01", periods=rows, freq="h", name="time"),
        )

    return make
