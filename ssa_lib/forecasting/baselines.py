"""The simple forecasts: rivals that a network must beat, and the bases that it corrects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ssa_lib.forecasting.features import Features, Readings
from ssa_lib.forecasting.windows import ahead

Recipe = tuple[list[str], float]  # the groups of regressors, and the ridge penalty

_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0)
_RIDGE = ("newest", "level", "recent", "calendar")
_OPTIONAL = (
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
_WORTH_KEEPING = (
    1.005  # a group stays if the validation MSE is this much higher without it
)
_MOST_ORIGINS, _MOST_SEASON_LAGS, _AT_ONCE = 30_000, 60, 4096


def seasonal_naive(
    readings: Readings, origins: np.ndarray, horizon: int, period: int
) -> np.ndarray:
    """Repeat the last `period` values. A period of 1 is persistence."""
    return readings.target[
        np.maximum(origins[:, None] + np.arange(horizon) % period + 1 - period, 0)
    ]


def _one_hot(
    readings: Readings, origins: np.ndarray, cycle: str, bins: int
) -> np.ndarray:
    if cycle not in readings.clock:
        return np.empty((len(origins), 0))
    return np.eye(bins)[
        (readings.clock[cycle][origins] * bins + 1e-6).astype(int) % bins
    ]


def _terms(
    readings: Readings, origins: np.ndarray, horizon: int, lags: int
) -> dict[str, np.ndarray]:
    """Groups of regressors. Lags are taken relative to the last value, so a drifting level does not matter."""
    now, none = readings.target[origins, None], np.empty((len(origins), 0))
    lagged = (
        readings.target[np.maximum(origins[:, None] - np.arange(1, lags + 1), 0)] - now
    )
    seasons, slopes = (
        [np.empty((len(origins), 0, 2))],
        [now, lagged[:, :1], lagged.mean(axis=1, keepdims=True)],
    )
    for period, season in readings.seasons.items():
        steps = np.unique(
            np.linspace(-2, min(horizon, period), _MOST_SEASON_LAGS).round().astype(int)
        )
        seasons.append(
            season[np.maximum(origins[:, None] + steps, 0)] - now[:, :, None]
        )
    for season in list(readings.seasons.values())[:1]:
        slopes += [
            now - season[origins, :1],
            season[origins + 1, :1] - season[origins, :1],
        ]
    daily = readings.waves("day", 4, origins)
    past = readings.past[np.maximum(origins[:, None] - np.arange(3), 0)]
    return {
        "newest": lagged[:, :3],
        "level": now,
        "recent": lagged[:, 3:],
        "calendar": np.hstack(
            [readings.waves("day", 12, origins), _one_hot(readings, origins, "week", 7)]
        ),
        "year": readings.waves("year", 2 if "week" in readings.clock else 6, origins),
        "hour_of_week": _one_hot(readings, origins, "week", 168)
        if "day" in readings.clock
        else none,
        "last_season": np.hstack(seasons)[:, :, 0],
        "mean_season": np.hstack(seasons)[:, :, 1],
        "daily_slopes": np.hstack([slope * daily for slope in slopes]),
        "inputs": np.hstack(
            [past[:, 0], past[:, 0] - past[:, 1], past[:, 1] - past[:, 2]]
        ),
        "known": ahead(readings.known, origins - 1, horizon + 1).reshape(
            len(origins), -1
        ),
    }


def _design(
    readings: Readings, origins: np.ndarray, horizon: int, lags: int
) -> tuple[np.ndarray, np.ndarray]:
    """The regressors side by side, and the group of each column."""
    terms = _terms(readings, origins, horizon, lags)
    return np.hstack(list(terms.values())), np.repeat(
        list(terms), [group.shape[1] for group in terms.values()]
    )


def _changes(readings: Readings, origins: np.ndarray, horizon: int) -> np.ndarray:
    return ahead(readings.actual, origins, horizon) - readings.target[origins, None]


class _NormalEquations:
    """Ridge regressions on any subset of the groups, from one product XᵀX."""

    def __init__(
        self, readings: Readings, origins: np.ndarray, horizon: int, lags: int
    ) -> None:
        x, self.groups = _design(readings, origins[-_MOST_ORIGINS:], horizon, lags)
        y = _changes(readings, origins[-_MOST_ORIGINS:], horizon)
        self.x_mean, self.y_mean = x.mean(axis=0), np.nanmean(y, axis=0)
        x -= self.x_mean
        y -= self.y_mean
        self.gram, self.moments = x.T @ x, x.T @ np.nan_to_num(y)
        if (
            missing := np.isnan(y)
        ).any():  # a missing target takes the fit's own value, and so has no pull
            inverse = np.linalg.inv(self.gram + np.eye(len(self.gram)))
            for _ in range(5):
                self.moments = x.T @ np.where(missing, x @ (inverse @ self.moments), y)

    def solve(self, recipes: Sequence[Recipe]) -> np.ndarray:
        """The recipes' mean weights for every regressor, with the intercept as the last row."""
        weights = np.zeros_like(self.moments)
        for groups, penalty in recipes:
            used = np.isin(self.groups, groups)
            gram = self.gram[used][:, used] + penalty * np.eye(used.sum())
            weights[used] += np.linalg.solve(gram, self.moments[used]) / len(recipes)
        return np.vstack([weights, self.y_mean - self.x_mean @ weights])


class _HoldOut:
    """Regressions fitted on some origins and judged on later ones."""

    def __init__(
        self,
        readings: Readings,
        fitted: np.ndarray,
        later: np.ndarray,
        horizon: int,
        lags: int,
    ) -> None:
        self.fit = _NormalEquations(readings, fitted, horizon, lags)
        self.groups = list(dict.fromkeys(self.fit.groups.tolist()))
        self.x = _design(readings, later[-_AT_ONCE:], horizon, lags)[0]
        self.y = _changes(readings, later[-_AT_ONCE:], horizon)

    def best(self, groups: Sequence[str]) -> tuple[float, Recipe]:
        """The lowest MSE of these groups over the penalties, and its recipe."""
        recipes = [(list(groups), penalty) for penalty in _PENALTIES]
        fits = [self.fit.solve([recipe]) for recipe in recipes]
        errors = [
            np.nanmean((self.x @ weights[:-1] + weights[-1] - self.y) ** 2)
            for weights in fits
        ]
        return min(zip(errors, recipes, strict=True))

    def pruned(self) -> Recipe:
        """What is left after dropping, one by one, the groups that do not earn their place."""
        error, recipe = self.best(self.groups)
        for group in [group for group in _OPTIONAL if group in self.groups]:
            without = self.best([other for other in recipe[0] if other != group])
            if without[0] < error * _WORTH_KEEPING:
                error, recipe = without
        return recipe


@dataclass
class Baselines:
    """The simple forecasts of one series, by name.

    "ridge" is the usual regression on lags and the calendar. "linear" adds seasonal terms and the other
    inputs. One hold-out chooses among those noisily, so it averages three regressions: with every term,
    with the terms that help on the validation part, and with those that help late in the training part.
    """

    horizon: int
    lags: int
    season: int
    recipes: dict[str, list[Recipe]]
    weights: dict[str, np.ndarray]

    @classmethod
    def choose(
        cls,
        features: Features,
        readings: Readings,
        training: np.ndarray,
        validation: np.ndarray,
        horizon: int,
    ) -> "Baselines":
        """Fit on the training origins, making the choices on held-out ones."""
        cut = len(training) * 3 // 4
        early = _HoldOut(
            readings, training[:cut], training[cut:], horizon, features.lags
        ).pruned()
        late = _HoldOut(readings, training, validation, horizon, features.lags)
        recipes = {
            "ridge": [late.best(_RIDGE)[1]],
            "linear": [late.best(late.groups)[1], late.pruned(), early],
        }
        actual = ahead(readings.actual, validation, horizon)
        season = min(
            features.periods or [1],
            key=lambda period: np.nanmean(
                (seasonal_naive(readings, validation, horizon, period) - actual) ** 2
            ),
        )
        return cls(
            horizon,
            features.lags,
            season,
            recipes,
            {name: late.fit.solve(r) for name, r in recipes.items()},
        )

    def refit(self, readings: Readings, origins: np.ndarray) -> "Baselines":
        """The same choices, fitted on other origins."""
        fit = _NormalEquations(readings, origins, self.horizon, self.lags)
        weights = {name: fit.solve(recipes) for name, recipes in self.recipes.items()}
        return Baselines(self.horizon, self.lags, self.season, self.recipes, weights)

    def predict(self, readings: Readings, origins: np.ndarray) -> dict[str, np.ndarray]:
        """Each baseline's scaled forecasts, shaped (origin, step ahead)."""
        forecasts = {
            name: seasonal_naive(readings, origins, self.horizon, 1)
            for name in self.weights
        }
        for start in range(0, len(origins), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            x = _design(readings, origins[some], self.horizon, self.lags)[0]
            for name, weights in self.weights.items():
                forecasts[name][some] += x @ weights[:-1] + weights[-1]
        periods = {"persistence": 1, "seasonal_naive": self.season}
        return {
            name: seasonal_naive(readings, origins, self.horizon, p)
            for name, p in periods.items()
        } | forecasts
