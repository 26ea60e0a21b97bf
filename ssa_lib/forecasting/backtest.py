"""What the test part showed: the forecasts as a table, their scores, and a verdict."""

import numpy as np
import pandas as pd

from ssa_lib.evaluation import diebold_mariano, score

MODELS = {  # by row of the scores: what to call it in a sentence
    "tuned": "the tuned model",
    "network": "the tuned network",
    "untuned": "the untuned network",
    "linear": "the seasonal linear model",
    "ridge": "ridge regression",
    "seasonal_naive": "the seasonal naive forecast",
    "persistence": "persistence",
}
_NAIVE = ["persistence", "seasonal_naive"]


def _column(model: str) -> str:
    return "forecast" if model == "tuned" else model


def table(
    index: pd.Index, origins: np.ndarray, columns: dict[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each origin and step that has a reading, from arrays shaped (origin, step ahead)."""
    place, step = np.nonzero(np.isfinite(columns["actual"]))
    when = {
        "origin": index[origins[place]],
        "time": index[origins[place] + step + 1],
        "step": step + 1,
    }
    return pd.DataFrame(
        when | {name: values[place, step] for name, values in columns.items()}
    )


def scores(backtest: pd.DataFrame) -> pd.DataFrame:
    """Each model's errors. `skill` is the share of the better naive forecast's RMSE that it removes."""
    rows = {
        model: score(backtest["actual"], backtest[_column(model)]) for model in MODELS
    }
    result = pd.DataFrame(rows).T[["rmse", "mse", "mae", "r2"]].rename_axis("model")
    return result.assign(
        skill=1 - result["rmse"] / (result.loc[_NAIVE, "rmse"].min() or np.nan)
    )


def _covered(backtest: pd.DataFrame) -> pd.Series:
    return backtest["actual"].between(backtest["lower"], backtest["upper"])


def step_scores(backtest: pd.DataFrame) -> pd.DataFrame:
    """By step ahead: each model's RMSE, and the share of values inside the intervals."""
    squares = pd.DataFrame(
        {
            model: (backtest[_column(model)] - backtest["actual"]) ** 2
            for model in MODELS
        }
    )
    by_step = squares.groupby(backtest["step"]).mean() ** 0.5
    return by_step.assign(coverage=_covered(backtest).groupby(backtest["step"]).mean())


def _against(backtest: pd.DataFrame, rmse: pd.Series, rival: str) -> str:
    wide = backtest.pivot(
        index="origin", columns="step", values=["actual", "forecast", rival]
    )
    p_value = diebold_mariano(wide["actual"], wide["forecast"], wide[rival])["p_value"]
    figures = f"RMSE {rmse['tuned']:.4g} against {rmse[rival]:.4g}"
    chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    if rmse["tuned"] >= rmse[rival]:
        return f"no better than {MODELS[rival]} ({figures})"
    if p_value >= 0.05:
        return f"no better than {MODELS[rival]} beyond chance ({figures}, {chance})"
    return f"{1 - rmse['tuned'] / rmse[rival]:.1%} better than {MODELS[rival]} ({figures}, {chance})"


def verdict(
    backtest: pd.DataFrame, test_scores: pd.DataFrame, chosen: str, coverage: float
) -> str:
    """The forecast against the better naive one and the best other rival, by the Diebold–Mariano test."""
    rmse = test_scores["rmse"]
    naive = rmse[_NAIVE].idxmin()
    rival = rmse[["ridge", "linear", "untuned"]].drop(chosen, errors="ignore").idxmin()
    sentences = [
        f"On the test part, the forecast is {_against(backtest, rmse, naive)}.",
        f"It is {_against(backtest, rmse, rival)}.",
        f"Its {coverage:.0%} intervals held {_covered(backtest).mean():.0%} of the test values.",
    ]
    if chosen != "network":
        sentences.insert(
            0,
            f"The tuned network did not beat {MODELS[chosen]} on validation, so you get that instead.",
        )
    return " ".join(sentences)
