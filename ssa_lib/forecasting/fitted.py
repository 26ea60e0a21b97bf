"""All that a fitted forecaster needs in order to forecast from the latest rows."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.features import Features, Readings
from ssa_lib.forecasting.origins import Origins
from ssa_lib.forecasting.rows import as_table, require_known, with_future
from ssa_lib.pipeline.estimator import team_as_plain, team_from_plain
from ssa_lib.pipeline.team import Team, predict
from ssa_lib.tables import Encoder, Grid, find_column
from ssa_lib.tables.columns import number_column

_LEAST_SHARE_READ = 0.25  # of the rows that a model reads; fewer means another step


@dataclass
class FittedForecaster:
    """The models as refitted on all rows, and the last of those rows."""

    features: Features
    baselines: Baselines
    spreads: dict[str, float]
    teams: dict[str, Team]
    widths: np.ndarray  # of the intervals, halved, for each step ahead
    recent: pd.DataFrame  # ends with the rows to forecast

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
            f"of {self.window}. It was filled from earlier readings, so the forecast "
            "is less sure than its interval says."
        ]

    def _own_columns(self, frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
        table = as_table(frame)
        labels = [find_column(table, name) for name in names]
        return self.features.grid.align(table[labels].set_axis(names, axis=1))

    def _with_newer(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The user's rows, after the stored ones if they follow on from those."""
        grid = self.features.grid
        target = self.features.target
        rows = self._own_columns(frame, list(self.recent.columns))
        rows[target] = number_column(rows, target)
        stored = self.recent.index
        if grid.seconds and stored[0] <= rows.index[0] <= stored[-self.horizon]:
            earlier = self.recent[stored < rows.index[0]]
            rows = grid.align(pd.concat([earlier, rows]))
        return with_future(rows, grid, target, self.horizon)

    def _with_coming(self, rows: pd.DataFrame, future: pd.DataFrame) -> pd.DataFrame:
        """`rows`, with the known columns' coming values taken from `future`."""
        coming = self._own_columns(future, self.features.known.columns)
        times = rows.index[-self.horizon :]
        if self.features.grid.seconds:
            coming = coming.reindex(times)
        else:
            coming = coming.reset_index(drop=True).reindex(range(self.horizon))
        return pd.concat([rows.iloc[: -self.horizon], coming.set_axis(times)])

    def latest(
        self, frame: pd.DataFrame | None, future: pd.DataFrame | None
    ) -> tuple[pd.Index, Origins]:
        """The times to forecast, and the one origin to forecast them from."""
        rows = self.recent if frame is None else self._with_newer(frame)
        if future is not None:
            rows = self._with_coming(rows, future)
        require_known(rows, self.features.known.columns, self.horizon)
        readings = self.features.transform(rows, self.horizon)

        n_stored = len(self.recent) - self.horizon
        needed = min(max(self.features.reach, self.window), n_stored)
        found = np.isfinite(readings.actual[-needed:]).sum()
        too_sparse = frame is not None and found < _LEAST_SHARE_READ * needed
        if len(readings.target) < needed or too_sparse:
            raise InputError(
                f"{found} readings lead up to {rows.index[-self.horizon - 1]}, but the "
                f"model reads {needed} steps of {self.features.grid}: "
                "give earlier rows, at that step."
            )
        for doubt in self.gap_doubts(readings):
            warnings.warn(doubt, stacklevel=3)

        last_row = np.array([len(readings.target) - 1])
        origin = Origins(self.features, readings, self.baselines, last_row)
        origin.spreads = self.spreads
        return rows.index[-self.horizon :].rename("time"), origin

    def forecast(self, name: str, origins: Origins) -> np.ndarray:
        """The forecasts of a team or a baseline."""
        if name in self.teams:
            return predict(self.teams[name], origins)
        return origins.baseline_forecasts()[name]

    def as_plain(self) -> dict[str, Any]:
        """In a form that can be saved."""
        teams = {name: team_as_plain(team) for name, team in self.teams.items()}
        return vars(self) | {
            "features": asdict(self.features),
            "baselines": asdict(self.baselines),
            "teams": teams,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `as_plain`."""
        features = dict(plain["features"])
        features["grid"] = Grid(**features["grid"])
        features["past"] = Encoder(**features["past"])
        features["known"] = Encoder(**features["known"])
        teams = {name: team_from_plain(team) for name, team in plain["teams"].items()}
        return cls(
            features=Features(**features),
            baselines=Baselines(**plain["baselines"]),
            spreads=plain["spreads"],
            teams=teams,
            widths=plain["widths"],
            recent=plain["recent"],
        )
