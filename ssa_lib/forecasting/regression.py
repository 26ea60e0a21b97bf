"""Ridge regressions of a series' coming changes on groups of terms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssa_lib.forecasting.readings import Readings
from ssa_lib.models.examples import Loss, ahead

Recipe = tuple[list[str], float]  # the groups of terms, and the ridge penalty
Sample = tuple[Readings, np.ndarray]  # some origins of a series

AT_ONCE = 4096  # origins whose terms are in memory together
_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
_OPTIONAL = (  # in the order in which we try to do without them
    "inputs",
    "daily_slopes",
    "hour_of_week",
    "mean_season",
    "last_season",
    "known",
    "calendar",
    "recent",
    "year",
    "level",
)
_WORTH_KEEPING = 1.005  # a group stays if the MSE is this much higher without it
_MOST_ORIGINS = 30_000  # the latest, that a regression learns from
_MOST_SEASON_LAGS = 60
_NEWEST_LAGS = 3
_HOURS_IN_WEEK = 168
_DAY_HARMONICS = 12  # enough for any pattern of 24 hours
_SLOPE_HARMONICS = 4
_YEAR_HARMONICS = 6  # enough for any pattern of 12 months
_YEAR_HARMONICS_OF_DAYS = 2  # a few years of days hold too few winters for more
_FILLING_ROUNDS = 5
_ROUNDING = 1e-6


def _one_hot(
    readings: Readings, origins: np.ndarray, cycle: str, n_bins: int
) -> np.ndarray:
    if cycle not in readings.clock:
        return np.empty((len(origins), 0))
    bins = (readings.clock[cycle][origins] * n_bins + _ROUNDING).astype(int)
    return np.eye(n_bins)[bins % n_bins]


def _around(values: np.ndarray, origins: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The values some `steps` from each origin, or the first if that is before it."""
    return values[np.maximum(origins[:, None] + steps, 0)]


def _calendar_terms(readings: Readings, origins: np.ndarray) -> dict[str, np.ndarray]:
    hours = readings.waves("day", _DAY_HARMONICS, origins)
    weekdays = _one_hot(readings, origins, "week", 7)
    has_days = "week" in readings.clock
    year_harmonics = _YEAR_HARMONICS_OF_DAYS if has_days else _YEAR_HARMONICS
    hour_of_week = np.empty((len(origins), 0))
    if "day" in readings.clock:
        hour_of_week = _one_hot(readings, origins, "week", _HOURS_IN_WEEK)
    return {
        "calendar": np.hstack([hours, weekdays]),
        "year": readings.waves("year", year_harmonics, origins),
        "hour_of_week": hour_of_week,
    }


def _season_terms(
    readings: Readings, origins: np.ndarray, horizon: int
) -> dict[str, np.ndarray]:
    """Earlier seasons, from just before the origin to the end of the horizon."""
    now = readings.target[origins, None, None]
    terms = [np.empty((len(origins), 0, 2))]
    for period, season in readings.seasons.items():
        spaced = np.linspace(-2, min(horizon, period), _MOST_SEASON_LAGS)
        steps = np.unique(spaced.round().astype(int))
        terms.append(_around(season, origins, steps) - now)
    both = np.hstack(terms)
    return {"last_season": both[:, :, 0], "mean_season": both[:, :, 1]}


def _daily_slopes(
    readings: Readings, origins: np.ndarray, lagged: np.ndarray
) -> np.ndarray:
    """A few main terms, whose effects may then change with the time of day."""
    now = readings.target[origins, None]
    terms = [now, lagged[:, :1], lagged.mean(axis=1, keepdims=True)]
    if readings.seasons:
        last_period = readings.seasons[min(readings.seasons)][:, :1]
        terms.append(now - last_period[origins])
        terms.append(last_period[origins + 1] - last_period[origins])
    waves = readings.waves("day", _SLOPE_HARMONICS, origins)
    return np.hstack([term * waves for term in terms])


def design(
    readings: Readings, origins: np.ndarray, horizon: int, lags: int
) -> tuple[np.ndarray, np.ndarray]:
    """All the terms side by side, and the group of each column.

    Lags are taken relative to the last value, so a drifting level does not matter.
    """
    now = readings.target[origins, None]
    lagged = _around(readings.target, origins, -np.arange(1, lags + 1)) - now
    latest, previous, earlier = (
        readings.past[np.maximum(origins - ago, 0)] for ago in range(3)
    )
    known = _around(readings.known, origins, np.append(0, readings.known_steps))
    terms = {
        "newest": lagged[:, :_NEWEST_LAGS],
        "level": now,
        "recent": lagged[:, _NEWEST_LAGS:],
        **_calendar_terms(readings, origins),
        **_season_terms(readings, origins, horizon),
        "daily_slopes": _daily_slopes(readings, origins, lagged),
        "inputs": np.hstack([latest, latest - previous, previous - earlier]),
        "known": known.reshape(len(origins), -1),
    }
    widths = [columns.shape[1] for columns in terms.values()]
    return np.hstack(list(terms.values())), np.repeat(list(terms), widths)


def _changes(readings: Readings, origins: np.ndarray, horizon: int) -> np.ndarray:
    return ahead(readings.actual, origins, horizon) - readings.target[origins, None]


class NormalEquations:
    """Ridge regressions on any subset of the groups, from one product XᵀX.

    Choosing the groups takes a hundred fits, and scikit-learn's `Ridge` would form
    that product for each.
    """

    def __init__(
        self, readings: Readings, origins: np.ndarray, horizon: int, lags: int
    ) -> None:
        latest = origins[-_MOST_ORIGINS:]
        x, self.groups = design(readings, latest, horizon, lags)
        y = _changes(readings, latest, horizon)
        self.x_mean = x.mean(axis=0)
        self.y_mean = pd.DataFrame(y).mean().fillna(0).to_numpy()
        x -= self.x_mean
        y -= self.y_mean
        self.gram = x.T @ x
        self.moments = x.T @ np.nan_to_num(y)

        # A missing target takes the fit's own value, and so has no pull.
        missing = np.isnan(y)
        if missing.any():
            inverse = np.linalg.inv(self.gram + np.eye(len(self.gram)))
            for _ in range(_FILLING_ROUNDS):
                fitted = x @ (inverse @ self.moments)
                self.moments = x.T @ np.where(missing, fitted, y)

    def solve(self, recipes: Sequence[Recipe]) -> np.ndarray:
        """The recipes' mean weights for every term. The last row is the intercept."""
        weights = np.zeros_like(self.moments)
        for groups, penalty in recipes:
            used = np.isin(self.groups, groups)
            gram = self.gram[used][:, used] + penalty * np.eye(used.sum())
            weights[used] += np.linalg.solve(gram, self.moments[used]) / len(recipes)
        intercept = self.y_mean - self.x_mean @ weights
        return np.vstack([weights, intercept])


class HoldOut:
    """Regressions that are fitted on some origins, and judged on later ones."""

    def __init__(self, fitted: Sample, later: Sample, horizon: int, lags: int) -> None:
        self.equations = NormalEquations(*fitted, horizon, lags)
        self.groups = list(dict.fromkeys(self.equations.groups.tolist()))
        readings, origins = later
        self.x, _ = design(readings, origins[-AT_ONCE:], horizon, lags)
        self.y = _changes(readings, origins[-AT_ONCE:], horizon)

    def _mse(self, recipe: Recipe) -> float:
        weights = self.equations.solve([recipe])
        return Loss().mean(self.x @ weights[:-1] + weights[-1] - self.y)

    def best(self, groups: Sequence[str]) -> tuple[float, Recipe]:
        """The lowest MSE of these groups over the penalties, and its recipe."""
        recipes = [(list(groups), penalty) for penalty in _PENALTIES]
        return min((self._mse(recipe), recipe) for recipe in recipes)

    def pruned(self) -> Recipe:
        """What is left when the groups that do not earn their place are dropped."""
        mse, recipe = self.best(self.groups)
        for group in _OPTIONAL:
            if group not in self.groups:
                continue
            others = [other for other in recipe[0] if other != group]
            mse_without, recipe_without = self.best(others)
            if mse_without < mse * _WORTH_KEEPING:
                mse = mse_without
                recipe = recipe_without
        return recipe
