"""`tune`: run a search in batches, on any number of workers, with the same result."""

import itertools
import math
import os
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from numbers import Real
from typing import Any

import joblib
import numpy as np
import optuna
from optuna.samplers import nsgaii
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.optimizers import OPTIMIZERS, describe_search, make_optimizer
from ssa_lib.optimizers.base import Swarm, counted
from ssa_lib.progress import Progress
from ssa_lib.search.attempt import Objective, Outcome, attempt, failure
from ssa_lib.search.log import TrialLog, identity
from ssa_lib.search.sampler import SparrowSampler, seed_for
from ssa_lib.search.space import Space, check_space
from ssa_lib.search.storage import Storage, check_storage
from ssa_lib.search.strategy import Strategy
from ssa_lib.search.workers import check_jobs, workers

_DEFAULT_TRIALS = 40
_TRIALS_BEFORE_PRUNING = 4
_PLANNED_TRIALS = (
    100  # sets the flock and the schedules when only a timeout ends the search
)


def tune(
    objective: Objective,
    space: Space,
    n_trials: int | None = None,
    *,
    optimizer: str = "guided",
    timeout: float | None = None,
    n_jobs: int | None = None,
    storage: str | os.PathLike[str] | None = None,
    seed: int = 0,
    batch_size: int = 4,
    first: Sequence[Mapping[str, Any]] = (),
    n_objectives: int = 1,
    data: Mapping[str, Any] | None = None,
    progress: bool = True,
    **options: Any,
) -> optuna.Study:
    """Minimise `objective(params)` over `space` and return the Optuna study.

    A NaN, an exception or a dead worker is one failed trial, with `user_attrs["cause"]`. A repeated
    configuration is copied, not run again. Ctrl-C returns the trials finished so far.

    Args:
        objective: Returns the loss, or a dict with the loss as "value" and anything else to log. If it
            also yields a loss after each stage, it is stopped once that is worse than the median of
            earlier trials at the same stage.
        space: Optuna distributions by name.
        n_trials: The exact number of trials, stored ones included. 40, unless `timeout` is given.
        optimizer: "guided", "ssa", "issa", "woa", "pso", "random", "tpe", or for several objectives "nsga2".
        timeout: Seconds after which no new trial starts.
        n_jobs: Workers, as in joblib, whose active backend (Dask, for one) is used.
        storage: A SQLite file or database URL. Calling again with it resumes the search.
        seed: On one machine, the same seed gives the same trials, whatever `n_jobs` is.
        batch_size: Trials proposed together, and so the most that run at once.
        first: Configurations to try first.
        n_objectives: How many losses the objective returns.
        data: Named tables and settings that a resumed search must share with the stored one. By default,
            the arrays and DataFrames that the objective names.
        progress: Show a progress bar, and then the optimiser, birds, iterations and evaluations.
        **options: Passed to the optimiser, such as `n_birds=20`.

    Examples:
        >>> space = {"n": optuna.distributions.IntDistribution(1, 9)}
        >>> tune(lambda params: abs(params["n"] - 7), space, n_trials=20, progress=False).best_params
        {'n': 7}
    """
    check_space(space, first)
    if not callable(objective):
        raise InputError(
            f"objective={objective!r} is not allowed: give a function of a dict of parameters."
        )
    check_settings(
        optimizer, n_trials, timeout, n_jobs, storage, seed, n_objectives, options
    )
    require_count("batch_size", batch_size)
    if n_trials is None and timeout is None:
        n_trials = _DEFAULT_TRIALS

    log = TrialLog(n_objectives)
    search = _Search(
        objective,
        space,
        log,
        n_trials,
        batch_size,
        first,
        time.monotonic() + float(timeout or math.inf),
    )
    search.use(optimizer, seed, options)
    settings = {
        "optimizer": optimizer,
        "seed": seed,
        "n_objectives": n_objectives,
    } | options
    interrupted = False
    try:
        if storage is not None:
            log.mirror(storage, identity(objective, space, data, **settings))
        search.run(n_jobs, progress)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        study = log.close()
    if not study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]):
        if interrupted:
            raise KeyboardInterrupt
        causes = (
            trial.user_attrs["cause"]
            for trial in study.trials
            if trial.state == TrialState.FAIL
        )
        raise RuntimeError(
            f"None of {len(study.trials)} trials gave a result. First cause: {next(causes, 'pruned')}"
        )
    if interrupted:
        warnings.warn(
            f"Interrupted: keeping the best of {len(study.trials)} trials.",
            stacklevel=2,
        )
    return study


def check_settings(
    optimizer: str = "guided",
    n_trials: int | None = None,
    timeout: float | None = None,
    n_jobs: int | None = None,
    storage: Storage | None = None,
    seed: int = 0,
    n_objectives: int = 1,
    options: Mapping[str, Any] | None = None,
) -> None:
    """Refuse the settings that `tune` would, without running or writing anything.

    `options` are the optimiser's. Only `tune` compares a stored search with this one.
    """
    require_count("n_objectives", n_objectives)
    optimizers = [*OPTIMIZERS, "nsga2"] if n_objectives == 1 else ["nsga2", "tpe"]
    require_choice("optimizer", optimizer, optimizers)
    require_count("seed", seed, 0)
    if timeout is not None:
        _check_timeout(timeout)
    if n_trials is not None:
        require_count("n_trials", n_trials)
    check_jobs(n_jobs)
    if storage is not None:
        check_storage(storage)
    if options is not None and not isinstance(options, Mapping):
        raise InputError(
            f"options={options!r} is not allowed: "
            "give a dict of the optimiser's options, such as {'n_birds': 20}."
        )
    Strategy(optimizer, seed, n_trials, options or {})  # refuses bad options


def _check_timeout(timeout: object) -> None:
    if isinstance(timeout, Real) and timeout is not True and float(timeout) > 0:
        return
    raise InputError(
        f"timeout={timeout!r} is not allowed: give a number of seconds above 0."
    )


class _Search:
    """The loop behind `tune`. A batch depends only on the batches before it, never on timing."""

    parallel: joblib.Parallel

    def __init__(
        self,
        objective: Objective,
        space: Space,
        log: TrialLog,
        n_trials: int | None,
        batch_size: int,
        first: Sequence[Mapping[str, Any]],
        deadline: float,
    ) -> None:
        self.objective, self.space, self.log, self.n_trials = (
            objective,
            space,
            log,
            n_trials,
        )
        self.batch_size, self.first, self.deadline = batch_size, first, deadline
        self.planned = n_trials or _PLANNED_TRIALS
        self.originals: dict[str, int] = {}

    def use(self, optimizer: str, seed: int, options: dict[str, Any]) -> None:
        """Choose the sampler. Optuna's own are stateful, so each trial gets a freshly seeded one."""
        self.optimizer, self.seed, self.options = optimizer, seed, options
        self.sparrows = None
        if optimizer not in ("tpe", "nsga2"):
            self.sparrows = SparrowSampler(
                optimizer, seed, n_trials=self.planned, space=self.space, **options
            )
        try:
            self._sampler(0)
        except TypeError as error:
            raise InputError(
                f"{optimizer!r} does not take these options ({error}): leave them out."
            ) from error

    def _sampler(self, number: int) -> optuna.samplers.BaseSampler:
        if self.sparrows:
            return self.sparrows
        seed = seed_for(self.seed, number)
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            if self.optimizer == "tpe":
                return optuna.samplers.TPESampler(seed=seed, **self.options)
            defaults: dict[str, Any] = {
                "crossover": nsgaii.SBXCrossover(eta=20),
                "mutation": nsgaii.PolynomialMutation(eta=20),
                "population_size": self._population_size(),
            }
            return optuna.samplers.NSGAIISampler(seed=seed, **(defaults | self.options))

    def _population_size(self) -> int:
        """NSGA-II's, unless the caller gives one: a quarter of the budget, from 4 to 30."""
        return min(30, max(4, self.planned // 4))

    def _fill(self, batch: list[FrozenTrial]) -> list[FrozenTrial]:
        """Propose trials up to the end of the batch."""
        study = self.log.study
        while (number := len(self.log.trials)) < (self.n_trials or math.inf):
            if batch and (
                number % self.batch_size == 0
                or (self.sparrows and self.sparrows.must_wait(study))
            ):
                break
            if number < len(self.first):
                study.enqueue_trial(dict(self.first[number]))
            study.sampler = self._sampler(number)
            batch.append(self.log.begin(self.space))
        return batch

    def _bars(self, number: int) -> list[float]:
        """For each stage, the median report of the trials in earlier batches that reached it."""
        earlier = self.log.trials[: number - number % self.batch_size]
        reports = [
            trial.intermediate_values.values()
            for trial in earlier
            if trial.intermediate_values
        ]
        stages = [
            [r for r in stage if r is not None and math.isfinite(r)]
            for stage in itertools.zip_longest(*reports)
        ]
        return [
            float(np.median(stage))
            for stage in stages
            if len(stage) >= _TRIALS_BEFORE_PRUNING
        ]

    def _original(self, trial: FrozenTrial) -> int:
        """The number of the first trial with these parameters."""
        return self.originals.setdefault(
            repr(sorted(trial.params.items())), trial.number
        )

    def _evaluate(self, trials: list[FrozenTrial]) -> Iterator[tuple[int, Outcome]]:
        """Run trials. If a worker dies, its neighbours are lost too: run those one by one to find the culprit."""
        left = {trial.number: trial for trial in trials}
        bars, n_objectives = (
            self._bars(trials[0].number),
            len(self.log.study.directions),
        )
        tasks = (
            joblib.delayed(attempt)(
                trial.number, self.objective, trial.params, bars, n_objectives
            )
            for trial in trials
            if time.monotonic() < self.deadline or trial.number == 0
        )
        try:
            for number, outcome in self.parallel(tasks):
                del left[number]
                yield number, outcome
        except Exception as error:
            self.parallel = (
                self.hire()
            )  # a broken one can hand its late results to the next call
            if len(trials) == 1:
                yield trials[0].number, failure(error)
            else:
                for trial in left.values():
                    yield from self._evaluate([trial])

    def _outcomes(self, batch: list[FrozenTrial]) -> Iterator[tuple[int, Outcome]]:
        if new := [trial for trial in batch if self._original(trial) == trial.number]:
            yield from self._evaluate(new)
        for trial in batch:
            source = self.log.trials[self._original(trial)]
            if source.number != trial.number and source.state.is_finished():
                notes = source.user_attrs | {"repeat_of": source.number, "seconds": 0.0}
                reports = list(source.intermediate_values.values())
                yield (
                    trial.number,
                    Outcome(source.state.name, source.values, reports, notes),
                )

    def run(self, n_jobs: int | None, progress: bool) -> None:
        stored = self.log.trials
        for trial in stored:
            self._original(trial)
        batch = [trial for trial in stored if trial.state == TrialState.RUNNING]
        best = min(
            (t.values[0] for t in stored if t.state == TrialState.COMPLETE),
            default=math.inf,
        )
        done = len(stored) - len(batch)
        with (
            ExitStack() as stack,
            Progress(
                self.optimizer, self.n_trials, "trial", shown=progress, done=done
            ) as bar,
        ):
            self.hire = lambda: stack.enter_context(
                workers(n_jobs, "generator_unordered")
            )
            self.parallel = self.hire()
            if not batch or self.optimizer in (
                "guided",
                "tpe",
                "nsga2",
            ):  # these see what is pending
                batch = self._fill(batch)
            while batch:
                for number, outcome in self._outcomes(batch):
                    self.log.finish(number, outcome)
                    best = min([best, *(outcome.values or [])[:1]])
                    bar.advance(best=best)
                batch = self._fill([]) if time.monotonic() < self.deadline else []
            bar.finish(self._description())

    def _description(self) -> str:
        """The search as it ran, which a timeout can make shorter than planned."""
        spent = sum(trial.state.is_finished() for trial in self.log.trials)
        if self.optimizer == "nsga2":
            size = self.options.get("population_size", self._population_size())
            generations = round(max(0, spent - size) / size, 1)
            return f"nsga2 (NSGA-II): population {size}, {counted(generations, 'generation')}, {spent} evaluations"
        if self.optimizer == "tpe":
            return describe_search("tpe", spent)
        planned = make_optimizer(
            self.optimizer, [(0, 1)], self.planned, 0, **self.options
        )
        flock = {"n_birds": planned.n_birds} if isinstance(planned, Swarm) else {}
        return describe_search(self.optimizer, spent, **(self.options | flock))
