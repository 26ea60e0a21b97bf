"""All that a fitted forecaster needs in order to forecast from the latest rows."""

import warnings
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting import public_holidays
from ssa_lib.forecasting.calendar_rules import CalendarRules
from ssa_lib.forecasting.features import Features, Layout
from ssa_lib.forecasting.format_2 import FixedWidths
from ssa_lib.forecasting.guard import MANY_ERRORS, Guard
from ssa_lib.forecasting.intervals import Intervals, Record, recorded_steps
from ssa_lib.forecasting.issuing import NO_BOUNDS, Bounds, Growth, Guarded
from ssa_lib.forecasting.learning import Learner
from ssa_lib.forecasting.local_clock import model_steps
from ssa_lib.forecasting.newer import merged, with_coming, with_newer
from ssa_lib.forecasting.origins import Groundwork, Origins
from ssa_lib.forecasting.present import present_at
from ssa_lib.forecasting.readings import Readings
from ssa_lib.forecasting.rows import past_times, require_known, with_future
from ssa_lib.forecasting.schedule import Schedule
from ssa_lib.models.examples import Loss, ahead
from ssa_lib.pipeline.estimator import team_as_plain, team_from_plain
from ssa_lib.pipeline.team import Team, fit_member, predict

_LEAST_SHARE_READ = 0.25  # of the rows that a model reads
_SAME_READING = 1.0  # usual errors: a reading that was rounded since is not news


@dataclass
class FittedForecaster:
    """The models as refitted on all rows, and those rows.

    The defaults are those of a model that was saved in an earlier format.
    """

    groundworks: dict[str, Groundwork]  # by transform of the target
    teams: dict[str, Team]
    rows: pd.DataFrame  # ends with the rows to forecast
    schedule: Schedule
    rules: CalendarRules
    guard: Guard | None = None
    local: bool = False  # whether the models work on the local clock
    bounds: Bounds = NO_BOUNDS
    holidays: str | None = None
    learner: Learner | None = None
    intervals: Intervals | None = None
    growth: Growth = field(default_factory=Growth)
    record: pd.DataFrame | None = None  # by origin: its reading, errors and heights
    fixed_widths: FixedWidths | None = None

    @property
    def features(self) -> Features:
        return self.groundworks["none"].features

    @property
    def horizon(self) -> int:
        """The steps that the models forecast, those of the gap included."""
        return self.schedule.furthest

    @property
    def window(self) -> int:
        """The most rows that a model reads one by one."""
        members = [each for team in self.teams.values() for each in team]
        return max(each.params.get("window", self.features.lags) for each in members)

    @property
    def n_read(self) -> int:
        """The latest rows, those to forecast included, that a forecast depends on."""
        return self.features.memory + self.window + 2 * self.horizon + MANY_ERRORS

    def gap_doubts(self, readings: Readings) -> list[str]:
        """A warning, if a long gap lies within the last window."""
        unbroken = readings.unbroken[-1]
        if unbroken >= self.window:
            return []
        return [
            f"A long gap ends {unbroken} rows before the forecast, inside the window "
            f"of {self.window}. It was filled from earlier readings."
        ]

    def _own(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The user's columns. The holidays and the rules are ours to supply."""
        ours = public_holidays.COLUMNS if self.holidays else []
        return rows.drop(columns=[*ours, *self.rules.names], errors="ignore")

    def _with_ours(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = self.rules.added_to(rows)
        if not self.holidays:
            return rows
        grid = self.features.grid
        days = public_holidays.holiday_columns(rows.index, grid, self.holidays)
        return rows.join(days[days.columns.intersection(self.rows.columns)])

    def rows_for(
        self, frame: pd.DataFrame | None, future: pd.DataFrame | None
    ) -> pd.DataFrame:
        """The rows to forecast from, and then those to forecast."""
        target = self.features.target
        rows = self._own(self.rows.iloc[-self.n_read :])
        if frame is not None:
            rows = with_newer(rows, frame, self.features)
        rows = with_future(rows, self.features.grid, target, self.schedule)
        if future is not None:
            rows = with_coming(rows, future, self.features)
        rows = self._with_ours(rows)
        require_known(rows, self.features, self.schedule)

        past = rows[target].iloc[: len(past_times(rows, target))]
        n_stored = len(past_times(self.rows, target))
        needed = min(max(self.features.reach, self.window), n_stored)
        found = past.iloc[-needed:].count()
        too_sparse = frame is not None and found < _LEAST_SHARE_READ * needed
        if len(past) < needed or too_sparse:
            raise InputError(
                f"{found} readings lead up to {past.index[-1]}, but the model reads "
                f"{needed} steps of {self.features.grid}: "
                "give earlier rows, at that step."
            )
        return rows.iloc[-self.n_read :]

    def steps(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
        """The rows as the models see them, and how many of those are past."""
        features = self.features
        steps, _, n_past = model_steps(rows, features.target, features.grid, self.local)
        return steps, n_past

    def latest_origins(self, steps: pd.DataFrame, n_origins: int) -> Origins:
        """So many, or all that are possible. `steps` ends with a horizon to come."""
        n_past = len(steps) - self.horizon
        warm_up = self.features.lags if self.fixed_widths else self.features.warm_up + 1
        first_possible = min(max(self.window, warm_up), n_past) - 1
        origins = np.arange(max(first_possible, n_past - n_origins), n_past)
        parts = {}
        for transform, groundwork in self.groundworks.items():
            readings = groundwork.features.transform(steps, self.horizon)
            parts[transform] = Origins(groundwork, readings, origins)
        for doubt in self.gap_doubts(readings):
            warnings.warn(doubt, stacklevel=5)
        return Origins.joined(parts, Loss())

    def last_origin(self, rows: pd.DataFrame) -> Origins:
        """The one origin from which the coming rows are forecast."""
        steps, n_past = self.steps(rows)
        return self.latest_origins(steps.iloc[: n_past + self.horizon], 1)

    def keep_record(self, record: Record, steps: pd.DataFrame) -> None:
        """Store the latest errors by time, with the readings that they are about."""
        columns = np.column_stack([steps[self.features.target], *vars(record).values()])
        self.record = pd.DataFrame(columns, steps.index).iloc[-self.n_read :]

    def own_forecasts(self, name: str, part: Origins) -> np.ndarray:
        """What a team or a baseline says, before the guard has seen it."""
        if name in self.teams:
            return predict(self.teams[name], part)
        return part.baseline_forecasts()[name]

    def _issued(
        self, name: str, steps: pd.DataFrame, last: Any
    ) -> tuple[Guarded, Record]:
        """The forecasts since the fit, and the errors of those and of the backtest.

        Any value after the `last` reading is only assumed, and gives no error.
        """
        values = steps[self.features.target].to_numpy(float)
        is_new = np.isfinite(values) & (steps.index <= last) & (self.record is not None)
        if self.record is not None and self.intervals:
            stored = self.record.reindex(steps.index).to_numpy(copy=True)
            tolerance = _SAME_READING * self.intervals.by_step[0]
            is_new &= steps.index >= self.record.index[0]
            is_new &= ~(np.abs(values - stored[:, 0]) <= tolerance)
        n_new = len(steps) - self.horizon - is_new.argmax() if is_new.any() else 0

        # The guard needs the latest errors of each step ahead.
        part = self.latest_origins(steps, n_new + self.horizon + MANY_ERRORS)
        own = self.own_forecasts(name, part)
        # Smoothing starts a fixed way before its first origin. Alone, the last origin
        # is the first, as it is after a refit in the backtest.
        own[-1:] = self.own_forecasts(name, part.only(slice(-1, None)))
        issued = Guarded.of(own, present_at(part), self.guard, self.bounds)
        actual = ahead(np.where(is_new, values, np.nan), part.origins, self.horizon)
        record = issued.record(actual, len(steps), self.growth)
        if self.record is not None:
            errors, heights = np.hsplit(stored[:, 1:], 2)
            times = np.arange(len(steps))[:, None] + recorded_steps(self.horizon)
            still_holds = ~is_new.take(times, mode="clip")
            record.errors[still_holds] = errors[still_holds]
            record.heights[still_holds] = heights[still_holds]
        return issued, record

    def _issue(
        self, name: str, steps: pd.DataFrame, last: Any, levels: dict[str, float]
    ) -> pd.DataFrame:
        """The last `horizon` steps, as a team or a baseline forecasts them."""
        issued, record = self._issued(name, steps, last)
        times = steps.index[-self.horizon :]
        if self.fixed_widths:
            return self.fixed_widths.table(issued, times, levels)
        assert self.intervals
        columns = issued.columns(
            slice(-1, None), self.intervals, record, self.growth, levels
        )
        return pd.DataFrame({name: each[0] for name, each in columns.items()}, times)

    def forecast(
        self, name: str, rows: pd.DataFrame, levels: dict[str, float]
    ) -> pd.DataFrame:
        """The forecast and its quantiles for the times that the schedule covers."""
        target = self.features.target
        times = self.schedule.covered(past_times(rows, target)[-1], self.features.grid)
        wanted = times.tz_localize(None) if self.local else times
        steps, n_past = self.steps(rows)
        last = steps.index[n_past - 1]
        issued = self._issue(name, steps.iloc[: n_past + self.horizon], last, levels)

        # A skipped hour or a late reading has used up some steps. Go on from their
        # forecasts.
        while issued.index[-1] < wanted.max():
            n_short = steps.index.get_loc(wanted.max()) + 1 - n_past - self.horizon
            n_past += min(n_short, self.horizon)
            assumed = issued["forecast"].reindex(steps.index[:n_past])
            steps[target] = steps[target].fillna(assumed)
            further = steps.iloc[: n_past + self.horizon]
            issued = issued.combine_first(self._issue(name, further, last, levels))
        return issued.reindex(wanted, method="bfill").set_axis(times.rename("time"))

    def updated(self, name: str, frame: pd.DataFrame, overwrite: bool) -> Self:
        """The same team, with the same shares, refitted on the newer rows too."""
        if self.learner is None:
            raise InputError(
                "This model was saved without the rows that it learnt from, which "
                "`update` needs: fit it again on the whole table."
            )
        rows = merged(
            self._own(self.rows), frame, self.features, self.schedule, overwrite
        )
        rows = self._with_ours(rows)
        steps, n_past = self.steps(rows)
        steps = steps.iloc[: n_past + self.horizon]
        latest = steps.iloc[-self.n_read :]
        _, record = self._issued(name, latest, steps.index[n_past - 1])

        like = (self.features, self.groundworks["none"].baselines)
        part = self.learner.all_rows(steps, like)
        team = [each.with_state(fit_member(each, part)) for each in self.teams[name]]
        updated = replace(
            self, groundworks=part.groundworks(), teams={name: team}, rows=rows
        )
        updated.keep_record(record, latest)
        return updated

    def as_plain(self) -> dict[str, Any]:
        """In a form that can be saved."""
        plain = asdict(replace(self, teams={}))
        teams = {name: team_as_plain(team) for name, team in self.teams.items()}
        return plain | {"teams": teams}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `as_plain`."""
        self = cls(**plain)
        groundworks = plain["groundworks"].items()
        self.groundworks = {
            key: Groundwork.from_plain(each) for key, each in groundworks
        }
        teams = plain["teams"].items()
        self.teams = {name: team_from_plain(team) for name, team in teams}
        kinds = {
            "schedule": Schedule,
            "rules": CalendarRules,
            "guard": Guard,
            "growth": Growth,
            "intervals": Intervals,
            "fixed_widths": FixedWidths,
        }
        for name, kind in kinds.items():
            if plain.get(name):
                setattr(self, name, kind(**plain[name]))
        if learner := plain.get("learner"):
            self.learner = Learner(**learner | {"layout": Layout(**learner["layout"])})
        return self
