"""All that a fitted forecaster needs in order to forecast from the latest rows."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.effect import KnownEffect
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.guard import MANY_ERRORS, Guard
from ssa_lib.forecasting.issuing import hours_of, interval
from ssa_lib.forecasting.local_clock import model_steps
from ssa_lib.forecasting.newer import with_coming, with_newer
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.present import present_at
from ssa_lib.forecasting.readings import Readings
from ssa_lib.forecasting.rows import require_known
from ssa_lib.pipeline.estimator import team_as_plain, team_from_plain
from ssa_lib.pipeline.intervals import HOURS
from ssa_lib.pipeline.team import Team, predict
from ssa_lib.tables import Encoder, Grid

_LEAST_SHARE_READ = 0.25  # of the rows that a model reads


@dataclass
class FittedForecaster:
    """The models as refitted on all rows, and the last of those rows.

    The defaults are those of a model that was saved in format 1.
    """

    features: Features
    baselines: Baselines
    spreads: dict[str, float]
    teams: dict[str, Team]
    widths: np.ndarray  # of the intervals, halved, for each step ahead
    recent: pd.DataFrame  # ends with the rows to forecast
    hourly: np.ndarray | None = None  # what a width is multiplied by, at each hour
    guard: Guard | None = None
    local: bool = False  # whether the models work on the local clock

    @property
    def horizon(self) -> int:
        return self.baselines.horizon

    @property
    def window(self) -> int:
        """The most rows that a model reads one by one."""
        members = [team[0] for team in self.teams.values()]
        return max(each.params.get("window", self.features.lags) for each in members)

    def gap_doubts(self, readings: Readings) -> list[str]:
        """A warning, if a long gap lies within the last window."""
        unbroken = readings.unbroken[-1]
        if unbroken >= self.window:
            return []
        return [
            f"A long gap ends {unbroken} rows before the forecast, inside the window "
            f"of {self.window}. It was filled from earlier readings."
        ]

    def rows_for(
        self, frame: pd.DataFrame | None, future: pd.DataFrame | None
    ) -> pd.DataFrame:
        """The rows to forecast from, and then those to forecast."""
        rows = self.recent
        if frame is not None:
            rows = with_newer(rows, frame, self.features, self.horizon)
        if future is not None:
            rows = with_coming(rows, future, self.features, self.horizon)
        require_known(rows, self.features, self.horizon)

        past = rows[self.features.target].iloc[: -self.horizon]
        n_stored = len(self.recent) - self.horizon
        needed = min(max(self.features.reach, self.window), n_stored)
        found = past.iloc[-needed:].count()
        too_sparse = frame is not None and found < _LEAST_SHARE_READ * needed
        if len(past) < needed or too_sparse:
            raise InputError(
                f"{found} readings lead up to {past.index[-1]}, but the model reads "
                f"{needed} steps of {self.features.grid}: "
                "give earlier rows, at that step."
            )
        return rows

    def _steps(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
        """The rows as the models see them, and how many of those are past."""
        steps, _ = model_steps(rows, self.features.grid, self.horizon, self.local)
        read = np.flatnonzero(steps[self.features.target].notna())
        return steps, read[-1] + 1

    def _latest_origins(self, steps: pd.DataFrame, n_origins: int) -> Origins:
        readings = self.features.transform(steps, self.horizon)
        n_past = len(readings.target)
        first_possible = min(max(self.window, self.features.lags), n_past) - 1
        origins = np.arange(max(first_possible, n_past - n_origins), n_past)
        part = Origins(self.features, readings, self.baselines, origins)
        part.spreads = self.spreads
        return part

    def last_origin(self, rows: pd.DataFrame) -> Origins:
        """The one origin from which the coming rows are forecast."""
        steps, n_past = self._steps(rows)
        return self._latest_origins(steps.iloc[: n_past + self.horizon], 1)

    def _issue(self, name: str, steps: pd.DataFrame) -> pd.DataFrame:
        """The last `horizon` steps, as a team or a baseline forecasts them."""
        # The guard needs the latest errors of each step ahead.
        part = self._latest_origins(steps, self.horizon + MANY_ERRORS)
        for doubt in self.gap_doubts(part.readings):
            warnings.warn(doubt, stacklevel=4)
        if name in self.teams:
            forecasts = predict(self.teams[name], part)
        else:
            forecasts = part.baseline_forecasts()[name]

        widths = self.widths
        if self.hourly is not None:
            widths = widths * self.hourly[hours_of(part)[-self.horizon :] % HOURS]
        if self.guard:
            forecasts, widening = self.guard.apply(forecasts, present_at(part))
            widths = widths + widening[-1]
        columns = interval(forecasts[-1], widths, part.floor[-1])
        return pd.DataFrame(columns, steps.index[-self.horizon :])

    def forecast(self, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        """The forecast and its bounds for the last `horizon` rows."""
        times = rows.index[-self.horizon :].rename("time")
        wanted = times.tz_localize(None) if self.local else times
        steps, n_past = self._steps(rows)
        issued = self._issue(name, steps.iloc[: n_past + self.horizon])

        # A skipped hour has used up some steps. Go on from their forecasts.
        target = self.features.target
        while issued.index[-1] < wanted.max():
            n_short = steps.index.get_loc(wanted.max()) + 1 - n_past - self.horizon
            n_past += min(n_short, self.horizon)
            assumed = issued["forecast"].reindex(steps.index[:n_past])
            steps[target] = steps[target].fillna(assumed)
            further = self._issue(name, steps.iloc[: n_past + self.horizon])
            issued = issued.combine_first(further)
        return issued.reindex(wanted, method="bfill").set_axis(times)

    def as_plain(self) -> dict[str, Any]:
        """In a form that can be saved."""
        return vars(self) | {
            "features": asdict(self.features),
            "baselines": asdict(self.baselines),
            "teams": {name: team_as_plain(team) for name, team in self.teams.items()},
            "guard": asdict(self.guard) if self.guard else None,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `as_plain`."""
        features = dict(plain["features"])
        features["grid"] = Grid(**features["grid"])
        features["past"] = Encoder(**features["past"])
        features["known"] = Encoder(**features["known"])
        if features.get("effect"):
            features["effect"] = KnownEffect(**features["effect"])

        parts = dict(plain)
        parts["features"] = Features(**features)
        parts["baselines"] = Baselines(**plain["baselines"])
        parts["teams"] = {
            name: team_from_plain(team) for name, team in plain["teams"].items()
        }
        if plain.get("guard"):
            parts["guard"] = Guard(**plain["guard"])
        return cls(**parts)
