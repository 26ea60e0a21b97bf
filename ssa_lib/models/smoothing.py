"""Exponential smoothing: Holt–Winters with a damped trend and up to two seasons.

As in Taylor (2003), some of the last error carries over into the forecast. The gains
are not fitted one by one. Many sets of them run side by side, and the best few are
averaged, which is steadier on a short series.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from optuna.distributions import FloatDistribution

from ssa_lib.models.examples import Examples, History
from ssa_lib.models.family import Family, Params, State

Gains = dict[str, np.ndarray]  # each has a value for every candidate

_CANDIDATES = 256
_AVERAGED = 8
_SHARE_WITHOUT_A_SEASON = 0.2  # a calendar has days, but the wind may not care
_JUDGED_ORIGINS = 400
_PERIODS_FOR_A_DRIFT = 10
_FEWEST_ROWS_FOR_A_DRIFT = 60


def candidate_gains() -> Gains:
    """Random gains. Small ones suit most series, so the powers favour those."""
    rng = np.random.default_rng(0)
    draws = rng.random((6, _CANDIDATES))
    level, trend, first_season, second_season, fading, carry_over = draws
    return {
        "level": level**2,
        "trend": 0.2 * trend**4,
        "seasons": np.array([0.6 * first_season**2, 0.5 * second_season**2]),
        "has_season": rng.random((2, _CANDIDATES)) > _SHARE_WITHOUT_A_SEASON,
        "damping": 1 - 0.2 * fading**3,
        "carry_over": 0.99 * np.sqrt(np.maximum(1.3 * carry_over - 0.3, 0)),
    }


def _first_seasons(values: np.ndarray, periods: Sequence[int]) -> list[np.ndarray]:
    """Each period's pattern in `values`, less what the shorter one explains."""
    rest = values - values.mean()
    seasons = []
    for period in periods:
        phases = np.arange(len(rest)) % period
        counts = np.bincount(phases, minlength=period).clip(1)
        seasons.append(np.bincount(phases, rest, period) / counts)
        rest = rest - seasons[-1][phases]
    return seasons


def smoothed(history: History, gains: Gains, drift: float) -> Iterator[np.ndarray]:
    """For each origin, every candidate's forecast, shaped (step ahead, candidate).

    `drift` is a change in each step that never fades.
    """
    periods = history.periods
    values = history.values - drift * np.arange(len(history.values))
    n_candidates = len(gains["level"])
    first_rows = values[: min(max(periods, default=1), history.origins[0] + 1)]
    level = np.full(n_candidates, first_rows.mean())
    trend = np.zeros(n_candidates)
    patterns = _first_seasons(first_rows, periods)
    seasons = list(map(np.outer, patterns, gains["has_season"]))

    steps = np.arange(1, history.horizon + 1)
    trend_ahead = np.cumsum(gains["damping"] ** steps[:, None], axis=0)
    error_ahead = gains["carry_over"] ** steps[:, None]
    origins = set(history.origins.tolist())
    for row, value in enumerate(values[: history.origins[-1] + 1].tolist()):
        trend *= gains["damping"]
        level += trend
        error = value - level
        for period, season in zip(periods, seasons, strict=True):
            error -= season[row % period]

        # Each part takes its share of the error, and leaves the rest to the next.
        correction = gains["level"] * error
        level += correction
        trend += gains["trend"] * correction
        error -= correction
        for place, (period, season) in enumerate(zip(periods, seasons, strict=True)):
            # A young season is the plain mean of what has been seen.
            gain = np.maximum(gains["seasons"][place], period / (row + period))
            correction = gains["has_season"][place] * gain * error
            season[row % period] += correction
            error -= correction

        if row in origins:
            forecast = level + trend * trend_ahead + error * error_ahead
            for period, season in zip(periods, seasons, strict=True):
                forecast += season[(row + steps) % period]
            yield forecast + drift * (row + steps[:, None])


def _recent_drift(history: History) -> float:
    """The mean change in a step, from one period to the next."""
    period = max(history.periods, default=1)
    n_rows = max(_PERIODS_FOR_A_DRIFT * period, _FEWEST_ROWS_FOR_A_DRIFT)
    values = history.values[-n_rows:]
    return float(np.mean(values[period:] - values[:-period]) / period)


class SmoothingFamily(Family):
    label = "exponential smoothing"
    space = {"drift": FloatDistribution(0, 1)}  # the share of the recent one
    usual = {"drift": 0.5}
    trust = 6.0
    reads_history = True
    trial_rows = final_rows = _JUDGED_ORIGINS

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        drift = params["drift"] * _recent_drift(examples.x)
        gains = candidate_gains()
        losses = np.zeros(_CANDIDATES)
        forecasts = smoothed(examples.x, gains, drift)
        for forecast, actual in zip(forecasts, examples.y, strict=True):
            errors = (forecast - actual[:, None])[np.isfinite(actual)]
            losses += examples.loss.sizes(errors).sum(axis=0)
        best = np.argsort(losses, kind="stable")[:_AVERAGED]
        kept = {name: values[..., best] for name, values in gains.items()}
        return {"gains": kept, "drift": drift}

    def predict(self, state: State, x: History) -> np.ndarray:
        forecasts = smoothed(x, state["gains"], state["drift"])
        return np.array([forecast.mean(axis=1) for forecast in forecasts])

    def size(self, state: State) -> int:
        return sum(values.size for values in state["gains"].values())
