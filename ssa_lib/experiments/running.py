"""`experiment`: check the entries, estimate the time, and do the missing runs."""

import os
import time
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import joblib
import pandas as pd

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.experiments.baselines import fit_baselines
from ssa_lib.experiments.conclusions import listed
from ssa_lib.experiments.entries import Entry, checked_entries
from ssa_lib.experiments.results import Experiment
from ssa_lib.experiments.runs import Run, fit_once
from ssa_lib.experiments.store import Store
from ssa_lib.experiments.timing import in_words, seconds_of_a_run
from ssa_lib.optimizers.base import counted
from ssa_lib.progress import Progress
from ssa_lib.search.workers import affordable_jobs, check_jobs, workers

Runs = dict[str, dict[int, Run]]  # by name, and then by seed
Missing = list[tuple[Entry, int]]  # each with its seed


def experiment(
    frame: pd.DataFrame,
    models: Mapping[str, Any],
    seeds: int | Sequence[int] = 7,
    *,
    reference: str | None = None,
    storage: str | os.PathLike[str] | None = "experiment-runs",
    n_jobs: int | None = None,
    progress: bool = True,
) -> Experiment:
    """Fit each model with each seed, on one split, and compare them on the test part.

    Args:
        frame: The table, as `fit` takes it.
        models: Forecasters, or soft sensors, by name; `contestants` makes the usual
            ones. They must share a task and a budget. One with `n_trials=1` is
            untuned: it gets the usual settings, and no search. Their own `seed`,
            `storage`, `n_jobs` and `progress` are not used.
        seeds: How many, counted from 0, or a list of them.
        reference: The model with which the others are compared. By default the first.
        storage: A folder that keeps each finished run, so that the same call resumes.
            A run is used again only for the same data and settings, and never if the
            model has code of your own. With None, nothing is written.
        n_jobs: Workers, which each take a whole run. By default one a core, as far as
            memory allows. joblib's active backend (Dask, for one) is used. On one
            machine, the result is the same for any number.
        progress: Estimate the time, and show a progress bar.
    """
    seeds = _seed_list(seeds)
    check_jobs(n_jobs)
    entries = checked_entries(frame, models)
    reference = entries[0].name if reference is None else reference
    require_choice("reference", reference, list(models))

    store = Store(storage, frame, entries)
    baselines = fit_baselines(entries, frame)
    runs: Runs = {entry.name: {} for entry in entries}
    missing: Missing = []
    for seed in seeds:  # seed by seed, so that the pace of the progress bar is even
        for entry in entries:
            if run := store.get(entry.name, seed):
                _keep(runs[entry.name], seed, run)
            else:
                missing.append((entry, seed))

    n_jobs, apart = _workers_for(missing, n_jobs)
    estimate = None
    with (
        workers(n_jobs, "generator_unordered", apart) as pool,
        warnings.catch_warnings(),
    ):
        # joblib takes the import of TensorFlow for a leak, and replaces that worker
        # between two runs. Nothing is lost by it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        if progress and missing:
            n_workers = joblib.effective_n_jobs(n_jobs)
            estimate = _estimate(missing, frame, pool, n_workers, store)
        _run(missing, frame, pool, runs, store, progress)
    in_order = {name: [runs[name][seed] for seed in seeds] for name in runs}
    return Experiment(entries, in_order, baselines, seeds, reference, estimate)


def _seed_list(seeds: Any) -> list[int]:
    if isinstance(seeds, Integral) or not pd.api.types.is_list_like(seeds):
        require_count("seeds", seeds)
        return list(range(seeds))
    seeds = list(seeds)
    for seed in seeds:
        require_count("seed", seed, least=0)
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"seeds={seeds!r} is not allowed: give different numbers.")
    return sorted(map(int, seeds))


def _keep(runs: dict[int, Run], seed: int, run: Run) -> None:
    """An entry's runs have the same test table, so one copy of it is enough."""
    earlier = next(iter(runs.values()), run)
    if run.test.equals(earlier.test):
        run.test = earlier.test
    runs[seed] = run


def _workers_for(missing: Missing, n_jobs: int | None) -> tuple[int, bool]:
    """How many, and whether even a single one must be apart from this process."""
    keras = [entry.family for entry, _ in missing if entry.is_keras]
    if not missing or any(family and family.uses_gpu() for family in keras):
        return 1, False
    most_bytes = max(entry.worker_bytes for entry, _ in missing)
    return affordable_jobs(n_jobs, most_bytes, most=len(missing)), bool(keras)


def _pilot(model: str, entry: Entry, frame: pd.DataFrame) -> tuple[str, float]:
    return model, seconds_of_a_run(entry, frame)


def _estimate(
    missing: Missing, frame: pd.DataFrame, pool: Any, n_workers: int, store: Store
) -> float:
    """Say how long the missing runs will take. Rival optimisers share one pilot."""
    models = [entry.model_checksum() for entry, _ in missing]
    pilots = {model: entry for model, (entry, _) in zip(models, missing, strict=True)}
    calls = [joblib.delayed(_pilot)(*pilot, frame) for pilot in pilots.items()]
    with Progress("Estimating the time", len(calls), "model", shown=True) as bar:
        seconds = {}
        for model, taken in pool(calls):
            seconds[model] = taken
            bar.advance()
        each_run = [seconds[model] for model in models]
        total = max(sum(each_run) / n_workers, *each_run)
        bar.finish(
            f"{counted(len(missing), 'run')} to do on {counted(n_workers, 'worker')}: "
            f"roughly {in_words(total)}. {_on_resuming(missing, store)}"
        )
    return total


def _on_resuming(missing: Missing, store: Store) -> str:
    if store.folder is None:
        return "Without storage=, it cannot resume."
    words = f"Finished runs are kept in {store.folder}: repeat to resume."
    names = dict.fromkeys(entry.name for entry, _ in missing)
    if own := [name for name in names if not store.keeps(name)]:
        words += f" Those of {listed(own)} are not, since your own code may change."
    return words


def _named_run(entry: Entry, seed: int, frame: pd.DataFrame) -> tuple[str, int, Run]:
    return entry.name, seed, fit_once(entry.name, seed, entry.estimator, frame)


def _run(
    missing: Missing,
    frame: pd.DataFrame,
    pool: Any,
    runs: Runs,
    store: Store,
    progress: bool,
) -> None:
    """Add the missing runs to `runs`, and store each as soon as it has ended."""
    n_stored = sum(map(len, runs.values()))
    n_runs = n_stored + len(missing)
    calls = [joblib.delayed(_named_run)(*each, frame) for each in missing]
    start = time.perf_counter()
    with Progress("Experiment", n_runs, "run", shown=progress, done=n_stored) as bar:
        for name, seed, run in pool(calls):
            store.put(name, seed, run)
            _keep(runs[name], seed, run)
            bar.advance()
        summary = f"Experiment: {counted(len(missing), 'run')} done"
        if missing:
            summary += f" in {in_words(time.perf_counter() - start)}"
        if n_stored:
            summary += f", and {n_stored} read from {store.folder}"
        bar.finish(summary)
