"""What a forecaster that was saved in format 1 or 2 needs to give the same forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.guard import WIDENING
from ssa_lib.forecasting.inputs import calendar_columns
from ssa_lib.forecasting.issuing import Guarded
from ssa_lib.forecasting.readings import Readings
from ssa_lib.models.examples import behind

_NEWEST_LAGS = 6


@dataclass
class FixedWidths:
    """Its intervals: as wide on both sides, and the same from day to day."""

    widths: np.ndarray  # halved, for each step ahead
    hourly: np.ndarray | None  # what a width is multiplied by, at each hour

    def table(
        self, issued: Guarded, times: pd.Index, levels: dict[str, float]
    ) -> pd.DataFrame:
        """The last origin's forecast, with its bounds."""
        if list(levels) != ["lower", "upper"]:
            raise InputError(
                "This model was saved without the errors that quantiles come from: "
                "fit it again, or leave `quantiles` out."
            )
        widths = self.widths
        if self.hourly is not None and isinstance(times, pd.DatetimeIndex):
            widths = widths * self.hourly[times.hour]
        widths = widths + WIDENING * issued.doubt[-1]
        forecast = issued.forecasts[-1]
        lower = np.maximum(forecast - widths, issued.present.floor[-1])
        columns = {"forecast": forecast, "lower": lower, "upper": forecast + widths}
        return pd.DataFrame(columns, times)


def regressor_rows(
    features: Features,
    readings: Readings,
    origins: np.ndarray,
    offsets: np.ndarray,
    base: np.ndarray,
) -> np.ndarray:
    """The step table on which its regressor has learnt."""
    steps = offsets + 1
    times = origins + steps
    now = readings.target[origins]
    recent = behind(readings.target, origins, features.lags) - now[:, None]
    columns = [steps / np.float64(features.lags), now, base - now]
    columns.append(recent[:, -1 - _NEWEST_LAGS : -1])
    columns += [recent.mean(axis=1), recent.std(axis=1)]

    for period, season in readings.seasons.items():
        # Further than a period ahead, the last period's value is not yet known.
        same_phase = origins + (steps - 1) % period + 1
        columns.append(season[same_phase] - now[:, None])
        columns.append(now[:, None] - season[origins])
    columns += calendar_columns(features, readings, times)

    columns.append(readings.past[origins])
    columns.append(readings.past[origins] - readings.past[origins - 1])
    columns.append(readings.known[times])
    columns.append(readings.known[times] - readings.known[origins])
    return np.column_stack(columns)
