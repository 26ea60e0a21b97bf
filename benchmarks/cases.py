"""The cases of the forecasting benchmark, and those among them that are put aside.

No design was tried on a series that is put aside.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ssa_lib.resources import DATA

TEST_SHARE = 0.15
MOST_ORIGINS = 300
STRIDES = (1, 5, 11, 13, 17, 19, 23)  # none divides a day or a week


class Case(NamedTuple):
    file: str
    target: str
    horizon: int
    known: tuple = ()
    aside: bool = False

    @property
    def name(self):
        stem = Path(self.file).stem
        known = f", {' and '.join(self.known)} known" if self.known else ""
        return f"{stem}: {self.target}, {self.horizon} ahead{known}"

    def frame(self, folder):
        """The table, with a row for every step."""
        bundled = Path(DATA, f"{self.file}.csv")
        path = bundled if bundled.exists() else Path(folder, f"{self.file}.csv")
        frame = pd.read_csv(path, index_col=0, parse_dates=True)
        frame = frame.drop(columns="n_hours", errors="ignore")
        step = pd.infer_freq(frame.index[:3]) or frame.index.diff().median()
        return frame.asfreq(step)


TETOUAN = "tetouan_load_hourly"
SUNSHINE = "series/sunshine_15min"
STORES = "series/stores_weekly"
TOURISM = "series/tourism_quarterly"
CASES = [
    Case("load", "load", 1),
    Case("load", "load", 24),
    Case("traffic", "traffic", 1),
    Case("traffic", "traffic", 24, ("holiday",)),
    Case("wind", "power", 1),
    Case("wind", "power", 24),
    Case(TETOUAN, "zone1_power", 1),
    Case(TETOUAN, "zone1_power", 24, ("temperature",)),
    Case(TETOUAN, "zone3_power", 24),
    Case("kelmarsh_wind_hourly", "capacity_factor", 24),
    Case(SUNSHINE, "ambient_temperature", 4),
    Case("weather", "temp_mean", 1),
    Case("weather", "temp_mean", 7),
    Case("beijing_weather_daily", "humidity", 7),
    Case("series/flights_daily", "flights", 7),
    Case(STORES, "store_1", 4, ("holiday",)),
    Case(STORES, "store_3", 4, ("holiday",)),
    Case(TOURISM, "ACT", 4),
    Case(TOURISM, "New South Wales", 4),
    Case(TOURISM, "Northern Territory", 4),
    Case(TOURISM, "South Australia", 4),
    Case(TOURISM, "Western Australia", 4),
    Case("series/power_price_hourly", "price", 24, aside=True),
    Case("series/transformer_hourly", "OT", 24, aside=True),
    Case("series/transformer_hourly", "HUFL", 1, aside=True),
    Case(SUNSHINE, "irradiation", 16, aside=True),
    Case("series/page_views_daily", "y", 7, aside=True),
    Case(STORES, "store_2", 4, ("holiday",), aside=True),
    Case(STORES, "store_4", 4, ("holiday",), aside=True),
    Case("series/cafes_monthly", "turnover", 12, aside=True),
    Case(TOURISM, "Queensland", 4, aside=True),
    Case(TOURISM, "Tasmania", 4, aside=True),
    Case(TOURISM, "Victoria", 4, aside=True),
]


def compared_origins(frame, target, horizon, most=MOST_ORIGINS):
    """Evenly spread rows with a reading, whose whole forecast lies in the test part."""
    first = round(len(frame) * (1 - TEST_SHARE)) - 1
    origins = np.arange(first, len(frame) - horizon)
    stride = next(each for each in STRIDES if len(origins) <= most * each)
    origins = origins[::stride]
    return origins[frame[target].iloc[origins].notna()]
