"""What the test part showed: the forecasts as a table, their scores, and a verdict."""

import numpy as np
import pandas as pd

from ssa_lib.evaluation import score
from ssa_lib.forecasting.baselines import NAIVE
from ssa_lib.pipeline.verdict import against

_BASELINES = {  # what a sentence calls each
    "linear": "the seasonal linear model",
    "ridge": "ridge regression",
    "seasonal_naive": "the seasonal naive forecast",
    "persistence": "persistence",
}
_ROWS = ("tuned", "network", "regressor", "untuned", *_BASELINES)
_FEW_VALUES = 30
_FITTED_RIVALS = ["ridge", "linear", "untuned"]


def table(
    index: pd.Index, origins: np.ndarray, columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each origin and step with a reading, from (origin, step) arrays."""
    places, offsets = np.nonzero(np.isfinite(columns["actual"]))
    steps = offsets + 1
    when = {
        "origin": index[origins[places]],
        "time": index[origins[places] + steps],
        "step": steps,
    }
    values = {name: array[places, offsets] for name, array in columns.items()}
    return pd.DataFrame(when | values)


def _forecasts(backtest: pd.DataFrame) -> pd.DataFrame:
    """A column for each model, named as its row in the scores."""
    named = backtest.rename(columns={"forecast": "tuned"})
    return named[[model for model in _ROWS if model in named]]


def scores(backtest: pd.DataFrame) -> pd.DataFrame:
    """Each model's errors. `skill` is the share of the better naive RMSE it removes."""
    by_model = _forecasts(backtest).apply(lambda each: score(backtest["actual"], each))
    result = by_model.T[["rmse", "mse", "mae", "r2"]].rename_axis("model")
    naive_rmse = result.loc[list(NAIVE), "rmse"].min() or np.nan
    return result.assign(skill=1 - result["rmse"] / naive_rmse)


def _covered(backtest: pd.DataFrame) -> pd.Series:
    return backtest["actual"].between(backtest["lower"], backtest["upper"])


def step_scores(backtest: pd.DataFrame) -> pd.DataFrame:
    """By step ahead: each model's RMSE, and the share of values in the intervals."""
    squares = _forecasts(backtest).sub(backtest["actual"], axis=0) ** 2
    rmse = squares.groupby(backtest["step"]).mean() ** 0.5
    return rmse.assign(coverage=_covered(backtest).groupby(backtest["step"]).mean())


def verdict(
    backtest: pd.DataFrame, chosen: str, label: str, base: str, coverage: float
) -> str:
    """The forecast against the better naive one, and against the best other rival.

    `label` is what to call the searched model, and `base` is what that corrects.
    """
    names = _BASELINES | {"untuned": f"the untuned {label}"}
    origin = f"The forecast is the tuned {label}'s"
    if chosen in names:
        origin = (
            f"The tuned {label} did not beat {names[chosen]} on validation, "
            "so you get that instead"
        )
    elif base in names:
        origin += f" correction of {names[base]}"

    def compared_with(rival: str) -> str:
        columns = ["actual", "forecast", rival]
        wide = backtest.pivot(index="origin", columns="step", values=columns)
        return against(names[rival], wide["actual"], wide["forecast"], wide[rival])

    rmse = scores(backtest)["rmse"]
    naive = rmse[list(NAIVE)].idxmin()
    rival = rmse.filter(_FITTED_RIVALS).drop(chosen, errors="ignore").idxmin()
    held = _covered(backtest).mean()
    return (
        f"{origin}. On the test part, the forecast is {compared_with(naive)}. "
        f"It is {compared_with(rival)}. "
        f"Its {coverage:.0%} intervals held {held:.0%} of the test values."
    )


def cautions(backtest: pd.DataFrame, horizon: int) -> list[str]:
    """A sentence, if little could be tested."""
    n_values = backtest["time"].nunique()
    furthest = backtest["step"].max()
    if n_values >= _FEW_VALUES and furthest == horizon:
        return []
    extent = f"only {n_values} values could be tested"
    if furthest < horizon:
        extent += f", and none further than {furthest} of the {horizon} steps ahead"
    return [f"The series is short: {extent}. Take the scores and intervals as rough."]
