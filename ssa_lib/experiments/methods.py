"""A methods section, a paragraph a function, from the settings that really ran."""

import inspect
from collections.abc import Mapping
from typing import Any

import pandas as pd
from optuna.distributions import BaseDistribution, CategoricalDistribution

from ssa_lib.experiments.alignment import Aligned
from ssa_lib.experiments.conclusions import listed
from ssa_lib.experiments.entries import MODEL_SETTINGS, SEARCH_SETTINGS, Entry
from ssa_lib.experiments.fingerprints import checksum, versions
from ssa_lib.models.regressor import RegressorFamily
from ssa_lib.models.sequence import SequenceFamily
from ssa_lib.optimizers.base import counted
from ssa_lib.optimizers.issa import PARTS
from ssa_lib.pipeline.foreign import name_of
from ssa_lib.pipeline.verdict import SIGNIFICANCE
from ssa_lib.search.space import extremes
from ssa_lib.search.strategy import Strategy

# These have a sentence of their own, or change no score. Any other setting is listed
# if it is not the default, so that a new one cannot be forgotten here.
_NOT_LISTED = (
    *("target", "horizon", "gap", "issued_at", "test_from", "split", "group"),
    *("network", "regressor", "model", "space", "epochs", "recipe", "layers"),
    *("inputs", "known", "coverage", "quantiles", *SEARCH_SETTINGS),
)
_RECIPES = {
    "plain": "it mapped scaled levels to scaled levels, as in the published recipe",
    "corrected": (
        "it learnt a correction of a simple forecast, and its output was checked "
        "against the latest readings"
    ),
}
_BASELINES = {
    True: (  # of a forecaster
        "The baselines were persistence (the last value), the seasonal naive forecast "
        "(the value one period earlier) and a seasonal linear model (the mean of three "
        "ridge regressions), as fitted beside {}."
    ),
    False: (
        "The baselines were the mean (with batches, the mean trajectory), partial "
        "least squares (PLS) on single rows, and dynamic PLS on lagged rows, as fitted "
        "beside {}."
    ),
}


def task(entries: list[Entry]) -> str:
    """The target, and the split."""
    entry = entries[0]
    settings = entry.settings
    sentences = [f"The task was to estimate {_target(entry)} from other readings."]
    if entry.is_forecaster:
        sentences = _forecast_task(entry)
    if settings.get("group") is not None:
        sentences.append(f"Whole batches, by “{settings['group']}”, were held out.")
    times = _times(entry.data.split[["first", "last"]])
    parts = [
        f"{part} ({rows:,} rows, {' to '.join(times.loc[part])})"
        for part, rows in entry.data.split["rows"].items()
    ]
    sentences.append(f"All models shared one split, in order: {listed(parts)}.")
    sentences.append("No setting was chosen on the test part.")
    shared = [key for key in settings if key not in MODEL_SETTINGS]
    return " ".join(sentences + _other_settings(entry, shared))


def _target(entry: Entry) -> str:
    return f"“{entry.data.target}”"


def _forecast_task(entry: Entry) -> list[str]:
    settings = entry.settings
    horizon = counted(settings["horizon"], "step")
    ahead = "step" if settings["horizon"] == 1 else horizon
    sentences = [f"The task was to forecast the next {ahead} of {_target(entry)}."]
    if gap := settings["gap"]:
        sentences = [
            f"The task was to forecast {horizon} of {_target(entry)}, after a gap of "
            f"{counted(gap, 'step')} from the last reading."
        ]
    sentences.append(f"The step was {entry.data.step}.")
    if (test_from := settings["test_from"]) is not None:
        sentences.append(f"The forecasts were tested from {test_from} on.")
    if (issued_at := settings["issued_at"]) is None:
        return [*sentences, "A forecast was issued after every reading."]
    return [*sentences, f"Only the forecasts issued at {issued_at} were scored."]


def _times(times: pd.DataFrame) -> pd.DataFrame:
    """As text, with the hour only if one of them needs it."""
    values = times.to_numpy(object).ravel()
    if not all(isinstance(value, pd.Timestamp) for value in values):
        return times.map(lambda label: f"row {label}")
    if all(value == value.normalize() for value in values):
        return times.map(lambda time: f"{time:%Y-%m-%d}")
    return times.map(lambda time: f"{time:%Y-%m-%d %H:%M}")


def _other_settings(entry: Entry, keys: list[str]) -> list[str]:
    defaults = inspect.signature(entry.estimator._settings_class).parameters
    settings = entry.settings
    changed = [
        f"{key} = {settings[key]}"
        for key in keys
        if key in defaults
        and key not in _NOT_LISTED
        and checksum(settings[key]) != checksum(defaults[key].default)
    ]
    return [f"Further settings were {listed(changed)}."] if changed else []


def models(entries: list[Entry], n_fits: Mapping[str, int]) -> str:
    """Each model once, with the optimisers that tuned it. What all share comes last."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.model_checksum(), []).append(entry)
    readings = {model: _reading(group[0]) for model, group in groups.items()}
    is_shared = len(set(readings.values())) == 1

    sentences = []
    for model, group in groups.items():
        sentences += _model(group, n_fits[group[0].name])
        if not is_shared:
            sentences.append(f"It {readings[model]}")
    if is_shared:
        sentences.append(f"Every model {readings.popitem()[1]}")
    return " ".join(sentences)


def _model(group: list[Entry], n_fits: int) -> list[str]:
    entry = group[0]
    names = listed(each.name for each in group)
    sentences = [f"The model of {names} was {_kind(entry)}."]
    searched = {key: each for key, each in entry.space.items() if not each.single()}
    fixed = {key: each for key, each in entry.space.items() if each.single()}
    if entry.is_tuned:
        values = f", with {_space(fixed)}" if fixed else ""
        sentences.append(f"The search ranged over {_space(searched)}{values}.")
        sentences += [_search(each) for each in group if each.is_tuned]
    elif entry.family is None:
        sentences.append("It was not tuned, and so was the first of them alone.")
    else:
        values = f": {_space(fixed)}" if fixed else ""
        sentences.append(f"It was not tuned{values}.")
    if n_fits > 1:
        sentences.append(
            f"It was fitted {n_fits} times along the test part, each time on the rows "
            "before, so it learnt from newer rows than a model that is fitted once."
        )
    return sentences + _other_settings(entry, list(MODEL_SETTINGS))


def _kind(entry: Entry) -> str:
    family = entry.family
    if family is None:
        return "a blend of several families of model, weighted by validation"
    if isinstance(family, RegressorFamily):
        return f"the regressor {' '.join(repr(family.regressor).split())}"
    builder = entry.settings.get("network") or entry.settings.get("model")
    if callable(builder):
        return f"the Keras network that the function {name_of(builder)} builds"
    is_corrected = entry.settings.get("recipe") == "corrected"
    if is_corrected and isinstance(family, SequenceFamily) and family.has_step_head:
        return f"ssa-lib's {family.label}, whose head also read features of each step"
    return f"ssa-lib's {family.label}"


def _space(space: Mapping[str, BaseDistribution]) -> str:
    return listed(
        f"{name.replace('_', ' ')} {_range(each)}" for name, each in space.items()
    )


def _range(distribution: Any) -> str:
    values = [
        f"{value:.4g}" if isinstance(value, float) else str(value)
        for value in extremes(distribution)
    ]
    if distribution.single():
        return f"= {values[0]}"
    if isinstance(distribution, CategoricalDistribution):
        return f"({' or '.join(values)})"
    return f"({' to '.join(values)}{', log scale' if distribution.log else ''})"


def _search(entry: Entry) -> str:
    """As in "ssa (sparrow search): 6 birds, 4.9 iterations, 40 evaluations"."""
    settings = entry.settings
    options = dict(settings["options"] or {})
    strategy = Strategy(settings["optimizer"], 0, entry.n_trials, entry.own_options)
    sentence = f"{entry.name} was tuned by {strategy.describe(entry.n_trials)}"
    kept = options.pop("parts", PARTS)
    if left_out := [part for part in PARTS if part not in kept]:
        sentence += f", without its {listed(f'“{part}”' for part in left_out)}"
        sentence += " part" if len(left_out) == 1 else " parts"
    options.pop("n_birds", None)
    if options:
        sentence += f", with {listed(f'{key} = {options[key]}' for key in options)}"
    return f"{sentence}."


def _reading(entry: Entry) -> str:
    """A sentence without its subject."""
    if not entry.is_forecaster:
        return f"was given {_columns(entry.data.inputs)}."
    sentence = (
        f"was given the past of {_columns([entry.data.target, *entry.data.inputs])}"
    )
    if entry.data.known:
        known = _columns(entry.data.known)
        sentence += f", and the coming values of {known} as they stand in the table"
    return f"{sentence}; {_RECIPES[entry.settings['recipe']]}."


def _columns(names: list[Any]) -> str:
    return listed(f"“{name}”" for name in dict.fromkeys(names))


def training(entries: list[Entry], reference: str) -> str:
    """The budgets, the training of networks, and the baselines."""
    sentences = []
    tuned = [entry for entry in entries if entry.is_tuned]
    if tuned:
        sentences.append(
            f"Every search had a budget of {tuned[0].n_trials} trials, each judged by "
            "its error on validation rows."
        )
    networks = [entry for entry in entries if entry.is_network]
    if networks:
        sentences.append(
            "The named networks were trained with Adam for at most "
            f"{counted(networks[0].settings['epochs'], 'epoch')}, with early stopping, "
            "and each run's prediction was the mean of two such networks."
        )
    if any(entry.is_tuned for entry in networks):
        sentences.append(
            "A network's trial had a third of those epochs, could be stopped early, "
            "and had its error raised by 0.5% for each doubling of its work; the best "
            "trials were then trained in full, and validation chose among them."
        )
    sentences.append("For the test, each model was refitted on the rows before it.")
    sentences.append(_BASELINES[entries[0].is_forecaster].format(reference))
    return " ".join(sentences)


def scoring(seeds: list[int], values: Aligned, n_near_zero: int) -> str:
    """The repeats, and the values that were scored."""
    sentences = [
        f"Each model was run with the seeds {listed(seeds)}, each time with any search "
        "made afresh, and every run is reported."
    ]
    if len(seeds) == 1:
        sentences = [f"Each model was run once, with the seed {seeds[0]}."]
    test = values.test
    extent = f"{len(test):,} test values"
    if test["step"].nunique() > 1:
        extent += f" (all steps of {test['origin'].nunique():,} forecasts)"
    sentences.append(f"MAE, RMSE, MAPE and R² were computed on the same {extent}.")
    if values.n_left_out:
        sentences.append(
            f"Another {values.n_left_out:,} were left out for all, because a model "
            "could not predict them, as when its window spans a gap in the data."
        )
    if n_near_zero:
        sentences.append(
            f"MAPE leaves out the {n_near_zero:,} values whose size was under 5% of "
            "the mean size."
        )
    return " ".join(sentences)


def tests(reference: str, n_seeds: int) -> str:
    """The tests of `significance.py`."""
    over_seeds = (
        "Over seeds, the runs were treated as independent groups, in an exact "
        "Mann–Whitney test; against a model whose result did not vary with the seed, "
        "in Wilcoxon's signed-rank test."
    )
    if n_seeds == 1:
        over_seeds = "One seed allows no test over seeds, so none was significant."
    return (
        f"Each model's RMSE was compared with that of {reference} in two ways. "
        f"{over_seeds} Over the test period, the squared errors were averaged over "
        "seeds and steps, and compared in a Diebold–Mariano test with Newey–West "
        "variance. All tests were two-sided. Holm's correction was applied among the "
        "models, and apart from them among the baselines. A difference was called "
        f"significant only if every test that applied gave p < {SIGNIFICANCE}. "
        "The results speak of this data set and split alone."
    )


def software(entries: list[Entry]) -> str:
    """The versions."""
    used = versions(with_keras=any(entry.is_keras for entry in entries))
    return f"The software was {listed(map(' '.join, used.items()))}."
