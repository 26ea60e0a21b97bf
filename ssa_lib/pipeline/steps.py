"""The pipeline: search, select, test once, and refit on all rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna
from joblib import delayed

from ssa_lib.models.family import Params
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import SEARCHED, Selection
from ssa_lib.pipeline.task import Task
from ssa_lib.pipeline.team import (
    Fold,
    Member,
    Part,
    Team,
    combine,
    fit_member,
    stacked,
    try_member,
)
from ssa_lib.search.workers import affordable_jobs, workers
from ssa_lib.threads import one_thread


@dataclass
class Result:
    """What the pipeline hands to an estimator."""

    study: optuna.Study
    selection: Selection
    test_folds: list[Fold]
    tested: dict[str, np.ndarray]  # each team's and baseline's test estimates
    all_rows: Part
    fitted: Team  # the searched one, on all rows


def run(task: Task) -> Result:
    """The test rows are first read after `select` has made every choice."""
    with _started(task) as (search, jobs):
        objective = task.objective()
        study = search.run(objective, task.space, task.starts, task.identity())
        selection = task.select(study, objective, jobs)

        test_folds = task.test_folds()
        all_rows = task.all_rows()
        tested, fitted = _refit(selection, test_folds, all_rows, jobs)
        tested = stacked([task.baselines(fold) for fold in test_folds]) | tested
    return Result(study, selection, test_folds, tested, all_rows, fitted)


def search_only(task: Task, first: list[Params]) -> optuna.Study:
    """A further search of the same task, which starts from `first`."""
    with _started(task) as (search, _):
        return search.run(task.objective(), task.space, first)


@contextmanager
def _started(task: Task) -> Iterator[tuple[Search, Jobs]]:
    """One set of workers for all the steps."""
    search = replace(task.search, n_jobs=n_workers(task))
    apart = task.family.trains_apart and not task.family.uses_gpu()
    with one_thread(), workers(search.n_jobs, "generator", apart) as pool:
        yield search, Jobs(pool, search.progress)


def n_workers(task: Task) -> int:
    """The user's number or, by default, one a core as far as memory allows."""
    if task.family.uses_gpu():
        return 1  # this process has built a network, and so holds the GPU's memory
    if task.search.n_jobs is not None:
        return task.search.n_jobs
    if task.search.n_trials == 1 and not task.family.reads_windows:
        return 1  # starting workers would take longer than the work
    return affordable_jobs(None, task.worker_bytes + task.family.worker_bytes)


def _refit(
    selection: Selection, test_folds: list[Fold], all_rows: Part, jobs: Jobs
) -> tuple[dict[str, np.ndarray], Team]:
    """Fit each team for its test, and the one that the user keeps on all rows.

    The two kinds of fit run in one batch, which keeps every worker busy.
    """
    teams = selection.teams
    calls: dict[tuple[int | str, str], list[Any]] = {}
    # The untuned model comes last among the teams. It is often slow, so it goes first.
    for name, team in reversed(teams.items()):
        for number, fold in enumerate(test_folds):
            calls[number, name] = [delayed(try_member)(each, fold) for each in team]
    kept = teams[SEARCHED]
    calls["fit", SEARCHED] = [delayed(fit_member)(each, all_rows) for each in kept]
    results = jobs.run("Refit", calls)

    fitted = list(map(Member.with_state, kept, results["fit", SEARCHED]))
    tested = {}
    for name, team in teams.items():
        by_fold = [
            combine(team, results[number, name], fold.held_out)
            for number, fold in enumerate(test_folds)
        ]
        tested[name] = np.vstack(by_fold)
    return tested, fitted
