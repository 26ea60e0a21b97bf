"""What the test part showed: the forecasts as a table, their scores, and a verdict."""

import numpy as np
import pandas as pd

from ssa_lib.evaluation import score
from ssa_lib.forecasting.baselines import NAIVE
from ssa_lib.forecasting.schedule import Schedule
from ssa_lib.pipeline.team import Team, family_shares
from ssa_lib.pipeline.verdict import against, rmse_beyond_rounding

_BASELINES = {  # what a sentence calls each
    "linear": "the seasonal linear model",
    "ridge": "ridge regression",
    "seasonal_naive": "the seasonal naive forecast",
    "persistence": "persistence",
}
_ROWS = ("tuned", "blend", "network", "regressor", "untuned", *_BASELINES)
_FEW_VALUES = 30
_FITTED_RIVALS = ["ridge", "linear", "untuned"]


def table(
    index: pd.Index, origins: np.ndarray, gap: int, columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each origin and step with a reading, from (origin, step) arrays."""
    places, offsets = np.nonzero(np.isfinite(columns["actual"]))
    steps = gap + offsets + 1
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
    naive = [rmse_beyond_rounding(backtest["actual"], backtest[name]) for name in NAIVE]
    naive_rmse = min(naive) or np.nan
    return result.assign(skill=1 - result["rmse"] / naive_rmse)


def _covered(backtest: pd.DataFrame) -> pd.Series:
    return backtest["actual"].between(backtest["lower"], backtest["upper"])


def step_scores(backtest: pd.DataFrame) -> pd.DataFrame:
    """By step ahead: each model's RMSE, and the share of values in the intervals."""
    squares = _forecasts(backtest).sub(backtest["actual"], axis=0) ** 2
    rmse = squares.groupby(backtest["step"]).mean() ** 0.5
    return rmse.assign(coverage=_covered(backtest).groupby(backtest["step"]).mean())


def whose(chosen: str, team: Team) -> str:
    """A sentence on where the forecast comes from."""
    if chosen == "blend":
        by_family = family_shares(team).items()
        parts = [f"{share:.0%} {label}" for label, share in by_family]
        return f"The forecast is a blend: {', '.join(parts)}."
    label = team[0].family.label
    names = _BASELINES | {"untuned": f"the untuned {label}"}
    if chosen in names:  # only a model of format 1 or 2 has handed a rival over
        return (
            f"The tuned {label} did not beat {names[chosen]} on validation, "
            "so you get that instead."
        )
    base = team[0].params["base"]
    correction = f" correction of {names[base]}" if base in names else ""
    return f"The forecast is the tuned {label}'s{correction}."


def which(schedule: Schedule, backtest: pd.DataFrame) -> list[str]:
    """A sentence, unless every step from every origin was scored."""
    steps = f"steps {schedule.gap + 1} to {schedule.furthest} after the last reading"
    if schedule.issued_at:
        n_issued = backtest["origin"].nunique()
        moment = schedule.issued_at.removesuffix(":00")
        if zone := backtest["origin"].dt.tz:
            moment += f" ({zone})"
        return [
            f"The scores are of {n_issued} forecasts issued at {moment}, for {steps}."
        ]
    return [f"The scores are of {steps}."] if schedule.gap else []


def verdict(
    backtest: pd.DataFrame, chosen: str, label: str, coverage: float, daily: bool
) -> str:
    """The forecast against the better naive one, and against the best other rival.

    `label` is what to call the searched model. A blend meets its first trial too.
    `daily` says that the origins are a day apart, and not a step.
    """
    names = _BASELINES | {"untuned": f"the untuned {label}"}
    rmse = scores(backtest)["rmse"]
    rivals = rmse.filter(_FITTED_RIVALS).drop(chosen, errors="ignore")
    columns = ["actual", "forecast", *NAIVE, *rivals.index]
    wide = backtest.pivot(index="origin", columns="step", values=columns)

    def compared_with(rival: str, name: str = "") -> str:
        name = name or names[rival]
        if not daily:
            return against(name, wide["actual"], wide["forecast"], wide[rival])
        # One day's forecast is laid after the other, so the overlap counts in values.
        overlap = backtest["step"].max()
        ours = backtest["forecast"]
        return against(name, backtest["actual"], ours, backtest[rival], overlap)

    naive = rmse[list(NAIVE)].idxmin()
    sentences = [f"On the test part, the forecast is {compared_with(naive)}."]
    if chosen == "blend":
        sentences.append(f"It is {compared_with(rivals.drop('untuned').idxmin())}.")
        gain = compared_with("untuned", "its first trial alone")
        sentences.append(f"After the search, it is {gain}.")
    else:
        sentences.append(f"It is {compared_with(rivals.idxmin())}.")
    held = _covered(backtest).mean()
    sentences.append(
        f"Its {coverage:.0%} intervals held {held:.0%} of the test values."
    )
    return " ".join(sentences)


def calendar(rules: list[str]) -> list[str]:
    """A sentence on the calendar rules that were found, if any were."""
    if not rules:
        return []
    days = "; ".join(rules)
    return [f"These days stood out in the training part, and are allowed for: {days}."]


def learning(n_fits: int) -> list[str]:
    """A sentence, if the backtest learnt as it went."""
    if n_fits == 1:
        return []
    return [
        f"The backtest learnt as it went: it was fitted {n_fits} times along the test "
        "part, each time on the rows before, as an update does."
    ]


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
