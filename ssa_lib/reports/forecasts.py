"""A fitted forecaster's results, in the words and tables of its report."""

import pandas as pd

from ssa_lib.forecasting.baselines import NAIVE
from ssa_lib.forecasting.forecaster import Forecaster
from ssa_lib.models.registry import FAMILIES
from ssa_lib.reports.formats import digits_for, number, span, time_format
from ssa_lib.reports.summaries import how_tuned, members_table

_MODELS = {
    "tuned": "This forecast",
    "untuned": "Without the search",
    "linear": "Seasonal linear model",
    "ridge": "Ridge regression",
    "seasonal_naive": "A period earlier",
    "persistence": "The last reading",
}
_OFTEN = 0.75  # of the number of tests of the nearest step
_READ_BY_EVERY_FAMILY = ["base", "transform", "past_inputs"]


def subtitle(model: Forecaster, forecast: pd.DataFrame) -> str:
    """What was forecast, and by which model and search."""
    what = span(forecast.index, time_format(model.readings_.index))
    if isinstance(forecast.index, pd.DatetimeIndex):
        steps = "1 step" if len(forecast) == 1 else f"{len(forecast):,} steps"
        what += f", in {steps} of {model.step_}"
    if model.settings_.issued_at:
        what += f", issued at {model.settings_.issued_at}"
    return f"For {what}. {how_tuned(model, model.shares_.index)}"


def alt_text(model: Forecaster, forecast: pd.DataFrame) -> str:
    """What the figure of the forecast shows."""
    target = model.readings_.iloc[:, 0]
    values = forecast["forecast"]
    last, lowest, highest = (
        number(value, digits_for(target))
        for value in (target.iloc[-1], values.min(), values.max())
    )
    extent = f"is {lowest}" if lowest == highest else f"is from {lowest} to {highest}"
    return f"Line chart of {target.name}. It ends at {last}, and the forecast {extent}."


def key_figures(model: Forecaster) -> dict[str, float | str]:
    """The test error beside that of the better naive forecast, and the coverage."""
    rmse = model.scores_["rmse"]
    tested = model.backtest_
    held = tested["actual"].between(tested["lower"], tested["upper"]).mean()
    interval = f"{model.settings_.coverage:.0%} interval"
    return {
        "typical error (RMSE) in the test": rmse["tuned"],
        "the same for the better naive forecast": rmse[list(NAIVE)].min(),
        f"of test values were in the {interval}": f"{held:.0%}",
    }


def step_to_draw(model: Forecaster) -> int | None:
    """The furthest step that was tested often, or None for each day's whole forecast.

    In a short series, the very furthest may have been tested once.
    """
    if model.settings_.issued_at:
        return None
    counts = model.backtest_["step"].value_counts()
    return counts.index[counts >= _OFTEN * counts.max()].max()


def scores(model: Forecaster) -> pd.DataFrame:
    """Each model's scores, under a name in words and its name in scores.csv."""
    table = model.scores_.drop(index=model.chosen_, columns="mse")
    validation = model.validation_.rename({model.chosen_: "tuned"})
    table[f"Validation {'MAE' if model.settings_.loss == 'mae' else 'RMSE'}"] = (
        validation
    )
    return table.rename(index=lambda name: f"{_MODELS[name]} ({name})")


def members(model: Forecaster) -> pd.DataFrame:
    """The models that make the forecast, each with the settings that it reads."""
    rows = []
    if model.chosen_ != "blend":
        rows.append((model.shares_.index[0], 1, model.best_params_))
    else:
        trials = model.study_.get_trials(deepcopy=False)
        for trial, finalist in model.finalists_.query("share > 0").iterrows():
            family = FAMILIES[finalist["family"]]
            names = [*family.space, *_READ_BY_EVERY_FAMILY]
            names += ["window"] if family.reads_windows else []
            found = trials[trial].params
            params = {name: found[name] for name in names if name in found}
            rows.append((family.label, finalist["share"], params))
    return members_table(rows)
