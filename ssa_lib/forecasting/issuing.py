"""From the models' forecasts to those that are issued: guarded, and with intervals."""

from dataclasses import dataclass

import numpy as np

from ssa_lib.forecasting.baselines import NAIVE
from ssa_lib.forecasting.guard import Guard
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.present import present_at
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.models.examples import ahead
from ssa_lib.pipeline.intervals import HOURS, half_widths, hourly_factors
from ssa_lib.pipeline.steps import Result


@dataclass
class Issued:
    """The test part's forecasts, and what later forecasts need from them."""

    columns: dict[str, np.ndarray]  # of the backtest, each (origin, step ahead)
    guard: Guard
    widths: np.ndarray  # halved, for each step ahead
    hourly: np.ndarray  # what a width is multiplied by, for each hour of the day


def interval(
    forecast: np.ndarray, widths: np.ndarray, floor: np.ndarray
) -> dict[str, np.ndarray]:
    """A forecast with its bounds."""
    forecast = np.maximum(forecast, floor)
    lower = np.maximum(forecast - widths, floor)
    return {"forecast": forecast, "lower": lower, "upper": forecast + widths}


def hours_of(part: Origins) -> np.ndarray:
    """Each row's hour, counted from the start. All 0 if there is no daily cycle."""
    if "day" not in part.readings.clock:
        return np.zeros(len(part.readings.actual), int)
    shares = part.readings.clock["day"]
    days = np.cumsum(np.diff(shares, prepend=0) < 0)
    return HOURS * days + (HOURS * shares).round(6).astype(int)


def issue(task: ForecastTask, result: Result) -> Issued:
    """Each test forecast is guarded and bounded by errors that were known by then."""
    _, validation = task.validation_fold
    test = result.test_fold.held_out
    assert isinstance(test, Origins)
    earlier = present_at(validation)
    later = present_at(test)
    validated = result.selection.validated
    corrects = task.settings.recipe != "plain"

    def guard_for(name: str) -> Guard:
        return Guard.fit(validated[name], [earlier], corrects)

    rivals = dict(result.tested)
    for name in rivals.keys() - NAIVE:
        rivals[name], _ = guard_for(name).apply(rivals[name], later)
    chosen = result.selection.chosen
    guard = guard_for(chosen)
    forecasts, widening = guard.apply(result.tested[chosen], later)

    actual = np.vstack([task.actual("validation"), task.actual("test")])
    errors = np.vstack([guard.rested(validated[chosen], earlier), forecasts]) - actual
    origins = np.concatenate([validation.origins, test.origins])
    issued_at = np.append(test.origins, task.parts["test"][-1])

    hours = hours_of(test)
    target_hours = ahead(hours, origins, task.horizon)
    # The validation part's own forecasts are never issued, so all of it may be used.
    now = hours[np.maximum(origins, test.origins[0])]
    factors, hourly = hourly_factors(errors, target_hours, now)
    widths = half_widths(errors, origins, issued_at, task.settings.coverage, factors)
    test_widths = widths[:-1] * factors[len(validation.origins) :] + widening

    columns = {"actual": task.actual("test")}
    columns |= interval(forecasts, test_widths, test.floor) | rivals
    unguarded = np.vstack([validated[chosen], result.tested[chosen]])
    final_guard = Guard.fit(unguarded, [earlier, later], corrects)
    return Issued(columns, final_guard, widths[-1], hourly)
