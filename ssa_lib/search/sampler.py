"""The optimisers as an Optuna sampler."""

import threading
import zlib
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.search_space import intersection_search_space
from optuna.trial import FrozenTrial

from ssa_lib.errors import InputError, require_count
from ssa_lib.optimizers import make_optimizer
from ssa_lib.search.flock import Flock
from ssa_lib.search.space import Cube, Space

_SEED_LIMIT = 2**32  # NumPy's older generator, which Optuna uses, takes 32 bits


def seed_for(*keys: int) -> int:
    """A seed from the keys alone, so a resumed search draws as an unbroken one."""
    return int(np.random.SeedSequence(keys).generate_state(1)[0])


class SparrowSampler(optuna.samplers.BaseSampler):
    """Sparrow search, or one of its rivals, for any single-objective Optuna study.

    The sampler keeps no state that the trial log does not hold, so stored studies
    resume, and one sampler can serve many studies.

    Args:
        optimizer: "guided" (this project's variant), "ssa", "issa", "woa", "pso",
            "random" or "tpe".
        seed: Makes the proposals repeatable.
        n_trials: The planned budget, from which the optimisers derive their schedules.
        space: The distributions, if known in advance. Otherwise the first trial is
            random, and the parameters that all trials share are searched; conditional
            ones are drawn at random.
        **options: Passed to the optimiser, such as `n_birds=20`.

    Examples:
        >>> def objective(trial):
        ...     return (trial.suggest_float("x", -5, 5) - 1) ** 2
        >>> study = optuna.create_study(sampler=SparrowSampler(seed=0))
        >>> study.optimize(objective, n_trials=30)
        >>> round(study.best_params["x"])
        1
    """

    def __init__(
        self,
        optimizer: str = "guided",
        seed: int | None = None,
        *,
        n_trials: int = 100,
        space: Space | None = None,
        **options: Any,
    ) -> None:
        require_count("n_trials", n_trials)
        if seed is None:
            seed = int(np.random.default_rng().integers(_SEED_LIMIT))
        make_optimizer(optimizer, [(0, 1)], n_trials, seed, **options)  # checks them
        self.optimizer = optimizer
        self.seed = seed
        self.n_trials = n_trials
        self.space = space
        self.options = options
        # By the study's name and its first trial's number, because Hyperband shows
        # each of its brackets as a study.
        self._flocks: dict[tuple[str, int], Flock] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_flocks": {}, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        if len(study.directions) > 1:
            raise InputError(
                "SparrowSampler takes one objective: "
                "for several, use optuna.samplers.NSGAIISampler."
            )
        if self.optimizer == "random":
            return {}
        space = self.space
        if not space:
            space = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: values for name, values in space.items() if not values.single()}

    def sample_relative(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        search_space: dict[str, BaseDistribution],
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        if self.optimizer == "tpe":
            tpe = optuna.samplers.TPESampler(seed=seed_for(self.seed, trial.number))
            return tpe.sample_relative(study, trial, search_space)
        with self._lock:
            trials = study.get_trials(deepcopy=False)
            flock = self._flock_of(study, trials)
            if flock is None or flock.cube.space != search_space:
                flock = Flock(
                    self.optimizer,
                    search_space,
                    study.direction,
                    self.n_trials,
                    self.seed + trials[0].number,
                    self.options,
                )
                self._flocks[study.study_name, trials[0].number] = flock
            return flock.propose(trials, trial.number)

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        name_key = zlib.crc32(param_name.encode())
        rng = np.random.default_rng([self.seed, trial.number, name_key])
        cube = Cube({param_name: param_distribution})
        return cube.decode(rng.random(1))[param_name]

    def must_wait(self, study: optuna.Study) -> bool:
        """Whether the next proposal needs the results of running trials."""
        trials = study.get_trials(deepcopy=False)
        flock = self._flock_of(study, trials) if trials else None
        return flock is not None and flock.must_wait(trials)

    def _flock_of(self, study: optuna.Study, trials: list[FrozenTrial]) -> Flock | None:
        """The flock that has followed this study, and not just one of its name."""
        flock = self._flocks.get((study.study_name, trials[0].number))
        if flock is None or flock.direction != study.direction:
            return None
        return flock if flock.has_followed(trials) else None
