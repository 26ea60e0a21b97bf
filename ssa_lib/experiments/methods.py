"""A methods section, a paragraph a function, from the settings that really ran."""

from ssa_lib.evaluation import lags_and_freedom
from ssa_lib.experiments.alignment import Aligned
from ssa_lib.experiments.conclusions import listed
from ssa_lib.experiments.descriptions import as_text, other_settings, what_it_read
from ssa_lib.experiments.entries import MODEL_SETTINGS, Entry
from ssa_lib.experiments.fingerprints import versions
from ssa_lib.optimizers.base import counted
from ssa_lib.pipeline.verdict import SIGNIFICANCE

_BASELINES = {
    True: (  # of a forecaster
        "The baselines were persistence (the last value), the seasonal naive forecast "
        "(the value one period earlier) and a seasonal linear model (the mean of three "
        "ridge regressions). The last was fitted once, on the rows before the test "
        "part, was guarded against straying, and {}."
    ),
    False: (
        "The baselines were the mean (with batches, the mean trajectory), partial "
        "least squares (PLS), and dynamic PLS, which added as many earlier rows as "
        "validated best. They were fitted once, on rows before the test part. PLS {}."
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
    split = entry.data.split
    ends = zip(as_text(split["first"]), as_text(split["last"]), strict=True)
    parts = [
        f"{part} ({rows:,} rows, {first} to {last})"
        for (part, rows), (first, last) in zip(split["rows"].items(), ends, strict=True)
    ]
    sentences.append(f"The rows were divided in order: {listed(parts)}.")
    sentences.append(
        "All models shared the test part, and no setting was chosen on it."
    )
    shared = [key for key in settings if key not in MODEL_SETTINGS]
    return " ".join(sentences + other_settings(entry, shared))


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


def preparation(entries: list[Entry]) -> str:
    """How the file was read, what it lacked, and which inputs were suspected."""
    entry = entries[0]
    data = entry.data
    sentences = []
    if where := data.reading.get("where"):
        labels = listed(f"“{name}” was {label}" for name, label in where.items())
        sentences.append(f"Only the file's rows in which {labels} were used.")
    if step := data.reading.get("step"):
        sentences.append(f"The file's readings were averaged over steps of {step}.")
    if data.n_missing and entry.is_forecaster:
        sentences.append(
            f"The target lacked {counted(data.n_missing, 'reading')}. These were "
            "filled from earlier readings where a model read them, and never scored."
        )
    elif data.n_missing:
        sentences.append(
            f"Neither part held {counted(data.n_missing, 'row')} of the table, such as "
            "any without a new and sound measurement."
        )
    if any(each.data.n_missing_inputs for each in entries):
        filling = "their likeliest values, given the other readings"
        if entry.is_forecaster:
            filling = "the last reading or, failing that, the mean"
        sentences.append(f"Missing readings of the inputs were replaced by {filling}.")
    suspicions = [text for each in entries for text in each.data.suspicions]
    for suspicion in dict.fromkeys(suspicions):
        finding = suspicion.rsplit(". ", maxsplit=1)[0]  # the last sentence is advice
        sentences.append(f"The check for inputs from the future reported: “{finding}”.")
    return " ".join(sentences)


def training(entries: list[Entry], baselines: Entry) -> str:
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
            f"The networks of {listed(entry.name for entry in networks)} were trained "
            "with Adam for at most "
            f"{counted(networks[0].settings['epochs'], 'epoch')}, with early stopping, "
            "and each run's prediction was the mean of two such networks."
        )
    if any(entry.is_tuned for entry in networks):
        sentences.append(
            "A trial of those had about a third of the epochs, could stop early, "
            "and had its error raised by 0.5% for each doubling of its work; the best "
            "trials were then trained in full, and validation chose among them."
        )
    sentences.append("For the test, each model was refitted on rows before it.")
    sentences.append(
        _BASELINES[baselines.is_forecaster].format(what_it_read(baselines))
    )
    return " ".join(sentences)


def scoring(seeds: list[int], values: Aligned, n_near_zero: int, n_tested: int) -> str:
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
            f"Another {values.n_left_out:,} were left out for all, because a model or "
            "baseline could not predict them, as when its window spans a gap."
        )
    n_scored = test["time"].nunique() if test["step"].any() else len(test)
    if n_scored < n_tested:
        sentences.append(
            f"The scores cover {n_scored:,} of the test part's {n_tested:,} readings: "
            "the rest lay in no forecast that was scored."
        )
    if n_near_zero:
        sentences.append(
            f"MAPE leaves out the {n_near_zero:,} values whose size was under 5% of "
            "the mean size."
        )
    return " ".join(sentences)


def tests(reference: str, n_seeds: int, values: Aligned) -> str:
    """The tests of `significance.py`."""
    over_seeds = (
        "Over seeds, the runs were treated as independent groups, in an exact "
        "Mann–Whitney test; against a model whose result did not vary with the seed, "
        "in Wilcoxon's signed-rank test."
    )
    if n_seeds == 1:
        over_seeds = "One seed allows no test over seeds, so none was significant."
    n_origins = values.test["origin"].nunique()
    n_lags, freedom = lags_and_freedom(n_origins, values.overlap)
    return (
        f"Each model's RMSE was compared with that of {reference} in two ways. "
        f"{over_seeds} Over the test period, the squared errors were averaged over "
        "seeds and steps, and compared in a Diebold–Mariano test. Its variance was "
        f"Newey and West's over {counted(n_lags, 'lag')}, corrected for the estimated "
        f"mean, and its statistic was read against Student's t with {freedom:.1f} "
        "degrees of freedom. All tests were two-sided. Holm's correction was applied "
        "among the models, and apart from them among the baselines. A difference was "
        f"called significant only if every test that applied gave p < {SIGNIFICANCE}. "
        "The results speak of this data set and split alone."
    )


def software(entries: list[Entry]) -> str:
    """The versions."""
    used = versions(with_keras=any(entry.is_keras for entry in entries))
    return f"The software was {listed(map(' '.join, used.items()))}."
