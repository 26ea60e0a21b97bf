"""The pipeline: search, select, test once, and refit on all rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import optuna
from joblib import delayed

from ssa_lib.models.family import Params
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.search import Search
from ssa_lib.pipeline.selection import SEARCHED, Selection
from ssa_lib.pipeline.task import Task
from ssa_lib.pipeline.team import Fold, Part, Team, combine, fit_member, try_member
from ssa_lib.search.workers import affordable_jobs, workers
from ssa_lib.threads import one_thread


@dataclass
class Result:
    """What the pipeline hands to an estimator."""

    study: optuna.Study
    selection: Selection
    test_fold: Fold
    tested: dict[str, np.ndarray]  # each team's and baseline's test estimates
    all_rows: Part
    fitted: dict[str, Team]  # on all rows: the searched team, and the chosen one


def run(task: Task) -> Result:
    """The test rows are first read after `select` has made every choice."""
    with _started(task) as (search, jobs):
        objective = task.objective()
        study = search.run(objective, task.space, task.starts, task.identity())
        selection = task.select(study, objective, jobs)

        test_fold = task.test_fold()
        all_rows = task.all_rows()
        tested, fitted = _refit(selection, test_fold, all_rows, jobs)
        tested = task.baselines(test_fold) | tested
    return Result(study, selection, test_fold, tested, all_rows, fitted)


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
    selection: Selection, test_fold: Fold, all_rows: Part, jobs: Jobs
) -> tuple[dict[str, np.ndarray], dict[str, Team]]:
    """Fit each team for its test, and those that the user keeps on all rows.

    The two kinds of fit run in one batch, which keeps every worker busy.
    """
    teams = selection.teams
    kept = [name for name in teams if name in (SEARCHED, selection.chosen)]
    calls = {}
    # The untuned model comes last among the teams. It is often slow, so it goes first.
    for name, team in reversed(teams.items()):
        calls["test", name] = [delayed(try_member)(each, test_fold) for each in team]
    for name in kept:
        calls["fit", name] = [
            delayed(fit_member)(each, all_rows) for each in teams[name]
        ]
    results = jobs.run("Refit", calls)

    fitted = {}
    for name in kept:
        pairs = zip(teams[name], results["fit", name], strict=True)
        fitted[name] = [
            replace(member, state=member.family.portable(state))
            for member, state in pairs
        ]
    tested = {}
    for name, team in teams.items():
        tested[name] = combine(team, results["test", name], test_fold.held_out)
    return tested, fitted
