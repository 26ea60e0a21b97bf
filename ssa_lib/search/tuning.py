"""`tune`: run a search in batches, on any number of workers, with the same result."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import optuna
from optuna.trial import TrialState

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.search.attempt import Objective
from ssa_lib.search.identity import identity
from ssa_lib.search.log import TrialLog
from ssa_lib.search.loop import SearchLoop
from ssa_lib.search.space import Space, check_space
from ssa_lib.search.storage import Storage, check_storage
from ssa_lib.search.strategy import Strategy
from ssa_lib.search.workers import check_jobs

_DEFAULT_TRIALS = 40  # when neither `n_trials` nor `timeout` is given


def tune(
    objective: Objective,
    space: Space,
    n_trials: int | None = None,
    *,
    optimizer: str = "guided",
    timeout: float | None = None,
    n_jobs: int | None = None,
    storage: Storage | None = None,
    seed: int = 0,
    batch_size: int = 4,
    first: Sequence[Mapping[str, Any]] = (),
    n_objectives: int = 1,
    data: Mapping[str, Any] | None = None,
    progress: bool = True,
    keep_if_interrupted: bool = True,
    **options: Any,
) -> optuna.Study:
    """Minimise `objective(params)` over `space` and return the Optuna study.

    A NaN, an exception or a dead worker is one failed trial, with
    `user_attrs["cause"]`. A repeated configuration is copied, not run again. Ctrl-C
    returns the trials finished so far.

    Args:
        objective: Returns the loss, or a dict with the loss as "value" and anything
            else to log. If it also yields a loss after each stage, it is stopped once
            that is worse than the median of earlier trials at the same stage.
        space: Optuna distributions by name.
        n_trials: The exact number of trials, stored ones included. 40, unless
            `timeout` is given.
        optimizer: "guided", "ssa", "issa", "woa", "pso", "random", "tpe", or for
            several objectives "nsga2".
        timeout: Seconds after which no new trial starts.
        n_jobs: Workers, as in joblib, whose active backend (Dask, for one) is used.
        storage: A SQLite file or database URL. Calling again with it resumes the
            search.
        seed: On one machine, the same seed gives the same trials, whatever `n_jobs` is.
        batch_size: Trials proposed together, and so the most that run at once.
        first: Configurations to try first.
        n_objectives: How many losses the objective returns.
        data: Named tables and settings that a resumed search must share with the
            stored one. By default, the arrays and DataFrames that the objective names.
        progress: Show a progress bar, and then the optimiser, birds, iterations and
            evaluations.
        keep_if_interrupted: After Ctrl-C, return the finished trials. Otherwise raise
            `KeyboardInterrupt`, so that nothing goes on from half a search.
        **options: Passed to the optimiser, such as `n_birds=20`.

    Examples:
        >>> space = {"n": optuna.distributions.IntDistribution(1, 9)}
        >>> def distance(params):
        ...     return abs(params["n"] - 7)
        >>> tune(distance, space, n_trials=20, progress=False).best_params
        {'n': 7}
    """
    check_space(space, first)
    if not callable(objective):
        raise InputError(
            f"objective={objective!r} is not allowed: "
            "give a function of a dict of parameters."
        )
    check_settings(
        optimizer, n_trials, timeout, n_jobs, storage, seed, n_objectives, options
    )
    require_count("batch_size", batch_size)
    if n_trials is None and timeout is None:
        n_trials = _DEFAULT_TRIALS

    strategy = Strategy(optimizer, seed, n_trials, options, space)
    log = TrialLog(space, strategy.sampled(space), n_objectives)
    loop = SearchLoop(
        objective, strategy, log, n_trials, timeout, batch_size, first, n_jobs
    )
    settings = {"optimizer": optimizer, "seed": seed, "n_objectives": n_objectives}
    interrupted = False
    try:
        if storage is not None:
            log.mirror(storage, identity(objective, space, data, **settings, **options))
        loop.run(progress)
    except KeyboardInterrupt:
        interrupted = True
    finally:
        study = log.close()

    if not study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]):
        if interrupted:
            raise KeyboardInterrupt
        failed = study.get_trials(deepcopy=False, states=[TrialState.FAIL])
        cause = failed[0].user_attrs["cause"] if failed else "pruned"
        raise RuntimeError(
            f"None of {len(study.trials)} trials gave a result. First cause: {cause}"
        )
    if interrupted and not keep_if_interrupted:
        raise KeyboardInterrupt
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
