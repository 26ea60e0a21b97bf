"""From the pipeline's result to the backtest, and to the model that the user gets."""

import numpy as np
import pandas as pd

from ssa_lib.forecasting import backtest
from ssa_lib.forecasting.baselines import NAIVE
from ssa_lib.forecasting.features import KNEE
from ssa_lib.forecasting.fitted import FittedForecaster
from ssa_lib.forecasting.guard import Guard, Present
from ssa_lib.forecasting.intervals import Intervals
from ssa_lib.forecasting.issuing import Growth, Guarded, quantile_levels
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.present import present_at
from ssa_lib.forecasting.settings import bounds_of, model_name
from ssa_lib.forecasting.task import ForecastTask
from ssa_lib.pipeline.selection import SEARCHED
from ssa_lib.pipeline.steps import Result
from ssa_lib.pipeline.team import Fold, Team

_SHARE_BY_DEFAULT = 0.5  # of a blend is on the log scale, until there is evidence


def _present(folds: list[Fold]) -> Present:
    parts = [fold.held_out for fold in folds if isinstance(fold.held_out, Origins)]
    return Present.joined([present_at(part) for part in parts])


def _growth(team: Team, task: ForecastTask) -> Growth:
    """Errors grow with the level as far as the team forecasts its logarithm."""
    logged = [each for each in team if each.params.get("transform") == "log"]
    share = sum(np.mean(each.share) for each in logged)
    usual = task.training[task.features.target].abs().mean()
    power = min(1.0, float(share) / _SHARE_BY_DEFAULT)
    return Growth(power, KNEE * usual, usual)


class Outcome:
    """Each test forecast is guarded, and bounded by errors that were known by then."""

    def __init__(self, task: ForecastTask, result: Result) -> None:
        self.task = task
        self.result = result
        self.name = model_name(task.settings)
        self._validated = task.validated(result.selection)
        self._present = _present(task.validation + result.test_folds)
        self._test = slice(len(task.origins["validation"]), None)
        self._corrects = task.settings.recipe != "plain"
        self._actual = np.vstack([task.actual("validation"), task.actual("test")])
        self._n_rows = len(task.series.steps)
        self._growth = _growth(result.fitted, task)
        self._issued = self._guarded(SEARCHED)
        self._record = self._issued.record(self._actual, self._n_rows, self._growth)

    def _own(self, name: str) -> np.ndarray:
        return np.vstack([self._validated[name], self.result.tested[name]])

    def _guarded(self, name: str) -> Guarded:
        earlier = self._present.only(slice(self._test.start))
        guard = Guard.fit(self._validated[name], earlier, [], self._corrects)
        bounds = bounds_of(self.task.settings)
        return Guarded.of(self._own(name), self._present, guard, bounds)

    def _intervals(self, with_test: bool) -> Intervals:
        actual = self._actual.copy()
        if not with_test:
            actual[self._test] = np.nan
        record = self._issued.record(actual, self._n_rows, self._growth)
        features = self.task.features
        return Intervals.fit(
            record, self.task.horizon, features.main_period, features.unit
        )

    def backtest(self) -> pd.DataFrame:
        """The forecasts issued in the test part, with quantiles and each rival's."""
        task = self.task
        levels = quantile_levels(task.settings.coverage, task.settings.quantiles)
        intervals = self._intervals(with_test=False)
        columns = {"actual": self._actual[self._test]}
        columns |= self._issued.columns(
            self._test, intervals, self._record, self._growth, levels
        )
        for name, forecasts in self.result.tested.items():
            if name == SEARCHED:
                columns[self.name] = columns["forecast"]
            elif name in NAIVE:
                columns[name] = forecasts
            else:
                columns[name] = self._guarded(name).forecasts[self._test]
        cells = task.issued_cells("test")
        issued = {name: values[cells] for name, values in columns.items()}
        origins = task.origins["test"][task.issued("test")]
        return backtest.table(task.series.times, origins, task.schedule.gap, issued)

    def fitted(self) -> FittedForecaster:
        """The searched model, as refitted on all rows."""
        task = self.task
        part = self.result.all_rows
        assert isinstance(part, Origins)
        features = part.features
        columns = [features.target, *features.past.columns, *features.known.columns]
        ends = [self._test.start]
        fitted = FittedForecaster(
            groundworks=part.groundworks(),
            teams={self.name: self.result.fitted},
            rows=task.rows[columns],
            schedule=task.schedule,
            rules=task.series.rules,
            guard=Guard.fit(self._own(SEARCHED), self._present, ends, self._corrects),
            local=task.series.local,
            bounds=bounds_of(task.settings),
            holidays=task.settings.holidays,
            growth=self._growth,
            learner=task.learner,
            intervals=self._intervals(with_test=True),
        )
        fitted.keep_record(self._record, task.series.steps)
        return fitted
