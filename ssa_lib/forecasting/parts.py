"""Where a series is cut into its training, validation and test parts."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.schedule import iso_time
from ssa_lib.forecasting.settings import ForecastSettings
from ssa_lib.pipeline.splitting import split_rows


def parts_of(
    times: pd.Index, settings: ForecastSettings, zone: str | None
) -> dict[str, range]:
    """The places of each part among the `times` that have been read.

    The forecast for `test_from` is made a gap earlier, so the test part starts there:
    no choice may rest on a row that was not known by then.
    """
    parts = split_rows(len(times), settings.split)
    if settings.test_from is None:
        return parts
    test_start = max(0, _place(settings.test_from, times, zone) - settings.gap)
    training_share, validation_share, _ = settings.split
    share = training_share / (training_share + validation_share)
    validation_start = round(share * test_start)
    return {
        "training": range(validation_start),
        "validation": range(validation_start, test_start),
        "test": range(test_start, len(times)),
    }


def _place(test_from: Any, times: pd.Index, zone: str | None) -> int:
    """The place of the first time that is not before `test_from`."""
    if isinstance(times, pd.DatetimeIndex):
        is_tested = times.tz_localize(None) >= _clock_time(test_from, zone)
    elif isinstance(test_from, Integral):
        is_tested = times >= test_from
    else:
        raise InputError(
            f"test_from={test_from!r} is not allowed: the table has no dates, "
            "so give the number of a row."
        )
    if is_tested.all() or not is_tested.any():
        raise InputError(
            f"test_from={test_from!r} is not within the readings: they run from "
            f"{times[0]} to {times[-1]}, so choose a time between those."
        )
    return int(np.argmax(is_tested))


def _clock_time(test_from: Any, zone: str | None) -> pd.Timestamp:
    """If the table has no zone, the clock is taken to be that of `test_from`."""
    moment = iso_time("test_from", test_from)
    if moment.tz and zone:
        moment = moment.tz_convert(zone)
    return moment.tz_localize(None)
