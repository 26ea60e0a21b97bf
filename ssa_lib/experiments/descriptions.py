"""The methods' sentences on each model, made from that model's own task."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd
from optuna.distributions import BaseDistribution, CategoricalDistribution

from ssa_lib.experiments.conclusions import listed
from ssa_lib.experiments.entries import MODEL_SETTINGS, SEARCH_SETTINGS, Entry
from ssa_lib.experiments.fingerprints import checksum
from ssa_lib.models.pls import PLSFamily
from ssa_lib.models.registry import FAMILIES
from ssa_lib.models.regressor import RegressorFamily
from ssa_lib.models.sequence import SequenceFamily
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.optimizers.base import counted
from ssa_lib.optimizers.issa import PARTS
from ssa_lib.optimizers.ssa import SSA
from ssa_lib.pipeline.foreign import name_of
from ssa_lib.search.space import extremes

# These have a sentence of their own, or change no score. Any other setting is listed
# if it is not the default, so that a new one cannot be forgotten here.
_NOT_LISTED = (
    *("target", "horizon", "gap", "issued_at", "test_from", "split", "group"),
    *("network", "regressor", "model", "space", "epochs", "recipe", "layers"),
    *("inputs", "known", "holidays", "lags", "coverage", "quantiles", *SEARCH_SETTINGS),
)
_PARAMETERS = {"base": "forecast to correct", "inputs": "form of the inputs"}
_TITLES = {
    "guided": "ssa-lib's guided variant of the sparrow search",
    "nsga2": "NSGA-II",
    "pso": "particle swarm optimisation",
    "tpe": "a tree-structured Parzen estimator",
}
_CHOICES = {
    "base": {"linear": "seasonal linear", "mean": "recent mean"},
    "inputs": {"both": "levels with changes", "plain": "levels"},
    "family": {name: family.label for name, family in FAMILIES.items()},
}


def as_text(times: Iterable[Any]) -> list[str]:
    """Times, with the hour only if one of them needs it, or else the rows' labels."""
    times = list(times)
    if not all(isinstance(time, pd.Timestamp) for time in times):
        return [f"row {label}" for label in times]
    if all(time == time.normalize() for time in times):
        return [f"{time:%Y-%m-%d}" for time in times]
    return [f"{time:%Y-%m-%d %H:%M}" for time in times]


def other_settings(entry: Entry, keys: list[str]) -> list[str]:
    """A sentence, if some of these are not the default and have no other mention."""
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


def models(entries: list[Entry], n_fits: Mapping[str, int]) -> list[str]:
    """A paragraph for each model, with the optimisers that tuned it."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.model_checksum(), []).append(entry)
    return [_model(group, n_fits[group[0].name]) for group in groups.values()]


def _model(group: list[Entry], n_fits: int) -> str:
    entry = group[0]
    names = listed(each.name for each in group)
    sentences = [f"The model of {names} was {_kind(entry)}."]
    space = dict(entry.space)
    if _reads_only_the_series(entry):  # these two then make no difference
        space = {key: space[key] for key in space if key not in _PARAMETERS}
    searched = {key: each for key, each in space.items() if not each.single()}
    fixed = {key: each for key, each in space.items() if each.single()}
    if not entry.is_tuned:
        sentences.append("No optimiser tuned it.")
    elif searched:
        sentences.append(f"The search ranged over {_space(searched)}.")
    if entry.family is None and not entry.is_tuned:
        sentences.append("So it was its first starting point alone.")
    elif fixed:
        sentences.append(f"It had {_space(fixed)}.")
    if entry.is_tuned:
        sentences += _searches(group)
    if n_fits > 1:
        sentences.append(
            f"It was fitted {n_fits} times along the test part, each time on the rows "
            "before, so it learnt from newer rows than a model that is fitted once."
        )
    return " ".join(sentences + other_settings(entry, list(MODEL_SETTINGS)))


def _reads_only_the_series(entry: Entry) -> bool:
    return entry.family is not None and entry.family.reads_history


def _kind(entry: Entry) -> str:
    family = entry.family
    if family is None:
        return "a blend of several families of model, weighted by validation"
    if isinstance(family, RegressorFamily):
        return f"the regressor {' '.join(repr(family.regressor).split())}"
    if isinstance(family, PLSFamily):
        return "partial least squares, with as many components as validated best"
    builder = entry.settings.get("network") or entry.settings.get("model")
    if callable(builder):
        return f"the Keras network that the function {name_of(builder)} builds"
    is_corrected = entry.settings.get("recipe") == "corrected"
    if is_corrected and isinstance(family, SequenceFamily) and family.has_step_head:
        return f"ssa-lib's {family.label}, whose head also read features of each step"
    return f"ssa-lib's {family.label}"


def _space(space: Mapping[str, BaseDistribution]) -> str:
    return listed(
        f"{_PARAMETERS.get(name, name.replace('_', ' '))} {_range(name, each)}"
        for name, each in space.items()
    )


def _range(name: str, distribution: Any) -> str:
    values = [_value(name, value) for value in extremes(distribution)]
    if distribution.single():
        return f"= {values[0]}"
    if isinstance(distribution, CategoricalDistribution):
        return f"({' or '.join(values)})"
    return f"({' to '.join(values)}{', log scale' if distribution.log else ''})"


def _value(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4g}"
    text = str(value)
    return _CHOICES.get(name, {}).get(text, text.replace("_", " "))


def _searches(group: list[Entry]) -> list[str]:
    """The fixed starting points, which the group shares, and then each optimiser."""
    entry = group[0]
    if not entry.n_proposed:
        return ["All its trials were fixed starting points: no optimiser chose any."]
    sentences = [_search(each) for each in group]
    if not entry.n_starts:
        return sentences
    starts = (
        f"Each search began with {counted(entry.n_starts, 'fixed starting point')}, "
        f"which left {counted(entry.n_proposed, 'trial')} to the optimiser."
    )
    return [starts, *sentences]


def _search(entry: Entry) -> str:
    name = entry.settings["optimizer"]
    title = _TITLES.get(name) or OPTIMIZERS[name].title
    sentence = f"{entry.name} was tuned by {title}"
    options = dict(entry.settings["options"] or {})
    kept = options.pop("parts", PARTS)
    if left_out := [part for part in PARTS if part not in kept]:
        sentence += f" without its {listed(f'“{part}”' for part in left_out)}"
        sentence += " part" if len(left_out) == 1 else " parts"
    details = []
    if flock := entry.flock:
        options.pop("n_birds", None)
        details.append(f"a population of {flock.n_birds}")
    if isinstance(flock, SSA):
        options.pop("safety", None)
        details.append(f"a safety threshold of {flock.safety}")
    details += [f"{key} = {value}" for key, value in options.items()]
    if details:
        sentence += f", with {listed(details)}"
    if not flock:
        return f"{sentence}."
    if entry.n_iterations < 1:
        return f"{sentence}; the budget ended before its first iteration did."
    iterations = counted(round(entry.n_iterations), "iteration")
    return f"{sentence}, for about {iterations}."


def inputs_and_validation(entries: list[Entry]) -> str:
    """What each model read, and how it was validated."""
    sentences = _alike(entries, what_it_read) + _alike(entries, _validation)
    return " ".join(sentences + _alike(entries, _guard))


def _alike(entries: list[Entry], predicate: Callable[[Entry], str]) -> list[str]:
    """One sentence for all the models of which the same is to be said."""
    groups: dict[str, list[str]] = {}
    for entry in entries:
        groups.setdefault(predicate(entry), []).append(entry.name)
    return [
        f"{'Every model' if len(groups) == 1 else listed(names)} {words}."
        for words, names in groups.items()
        if words
    ]


def what_it_read(entry: Entry) -> str:
    """A sentence without its subject, like the two below."""
    if not entry.is_forecaster:
        return _what_a_sensor_read(entry)
    data = entry.data
    is_plain = entry.settings["recipe"] == "plain"
    known = []
    if data.known:
        known.append(
            f"the coming values of {_columns(data.known)} as they stand in the table"
        )
    if country := entry.settings["holidays"]:
        known.append(f"the public holidays of {country}")
    if data.rules:
        known.append(
            f"flags for days that stood out in the training part ({listed(data.rules)})"
        )
    if _reads_only_the_series(entry):
        words = f"read only the past of {_columns([data.target])}"
        if known and not is_plain:
            words += f", allowing for the fitted effect of {listed(known)}"
        return words
    sources = [f"the past of {_columns([data.target, *data.inputs])}", *known]
    forms = entry.space.get("inputs")
    reads_levels_alone = is_plain and forms and set(extremes(forms)) == {"plain"}
    if data.cycles and not reads_levels_alone:
        sources.append(f"the calendar (the time of the {listed(data.cycles)})")
    return f"had as inputs {'; '.join(sources)}"


def _what_a_sensor_read(entry: Entry) -> str:
    data = entry.data
    words = f"read {_columns(data.inputs)} in the present row"
    if not data.reach:
        return f"{words} alone"
    words += f" and the {counted(data.reach, 'row')} before it"
    if data.totals:
        words += ", with their sums since the batch began"
    if "memory" in entry.space:
        words += ", or as much of that as the search chose"
    return words


def _validation(entry: Entry) -> str:
    data = entry.data
    folds = counted(data.n_folds, "validation fold")
    if entry.is_forecaster:
        (start,) = as_text([data.first_validated])
        folds += f", of forecasts made between {start} and the test part"
    else:
        folds += " among the rows before the test part"
    sides = "earlier and later rows" if data.learns_from_later else "earlier rows only"
    return f"had {folds}, learning from {sides}"


def _guard(entry: Entry) -> str:
    if entry.settings.get("recipe") != "corrected":
        return ""
    return "had a guard, which moved a forecast that strayed towards a simple one"


def _columns(names: list[Any]) -> str:
    return listed(f"“{name}”" for name in dict.fromkeys(names))
