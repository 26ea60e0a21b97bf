"""The optimisers as an Optuna sampler."""

import math
import threading
import zlib
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.errors import require_choice, require_count
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.search.space import Cube, Space


def seed_for(*keys: int) -> int:
    """A seed that depends on the keys alone, so that a resumed search draws what an unbroken one would."""
    return int(np.random.SeedSequence(keys).generate_state(1)[0])


def _loss(study: optuna.Study, trial: FrozenTrial) -> float:
    """A trial's result with lower as better: a pruned trial's last report, and inf if there is none."""
    value = trial.value if trial.state == TrialState.COMPLETE else None
    if trial.state == TrialState.PRUNED and trial.last_step is not None:
        value = trial.intermediate_values[trial.last_step]
    if value is None or not math.isfinite(value):
        return math.inf
    return -value if study.direction == optuna.study.StudyDirection.MAXIMIZE else value


class SparrowSampler(optuna.samplers.BaseSampler):
    """Sparrow search, or one of its rivals, for any single-objective Optuna study.

    The sampler keeps no state that the trial log does not hold, so stored studies resume.

    Args:
        optimizer: "guided" (this project's variant), "ssa", "issa", "woa", "pso", "random" or "tpe".
        seed: Makes the proposals repeatable.
        n_trials: The planned budget, from which the optimisers derive their schedules.
        space: The distributions, if known in advance. Otherwise the first trial is random, and the
            parameters that all trials share are searched; conditional ones are drawn at random.
        **options: Passed to the optimiser, such as `n_birds=20`.

    >>> study = optuna.create_study(sampler=SparrowSampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 1) ** 2, n_trials=30)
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
        require_choice("optimizer", optimizer, OPTIMIZERS)
        require_count("n_trials", n_trials)
        self.optimizer, self.n_trials, self.space, self.options = optimizer, n_trials, space, options
        self.seed = seed_for(np.random.default_rng().integers(2**32)) if seed is None else seed
        require_count("seed", self.seed, 0)
        self._flock: _Flock | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_flock": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        if len(study.directions) > 1:
            raise ValueError("SparrowSampler takes one objective: for several, use optuna.samplers.NSGAIISampler.")
        if self.optimizer in ("random", "tpe"):
            return {}
        space = self.space or optuna.search_space.intersection_search_space(study.get_trials(deepcopy=False))
        return {name: distribution for name, distribution in space.items() if not distribution.single()}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            if self._flock is None or not self._flock.serves(study, search_space):
                self._flock = _Flock(self, study, search_space)
            return self._flock.propose(trial.number)

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        seed = seed_for(self.seed, trial.number, zlib.crc32(param_name.encode()))
        if self.optimizer == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed, multivariate=False)
            return sampler.sample_independent(study, trial, param_name, param_distribution)
        return Cube({param_name: param_distribution}).decode(np.random.default_rng(seed).random(1))[param_name]

    def must_wait(self, study: optuna.Study) -> bool:
        """Whether the next proposal needs the results of trials that are still running."""
        return self._flock is not None and self._flock.must_wait(len(study.get_trials(deepcopy=False)))


class _Flock:
    """One optimiser, brought up to date from one study's trials."""

    def __init__(self, sampler: SparrowSampler, study: optuna.Study, space: Space) -> None:
        self.study, self.cube = study, Cube(space)
        options = sampler.options
        self.guided = sampler.optimizer == "guided"
        if self.guided:
            options = options | {"snap": self.cube.snap, "categories": self.cube.categories}
        bounds = [(0.0, 1.0)] * len(space)
        self.optimizer: Any = OPTIMIZERS[sampler.optimizer](bounds, sampler.n_trials, sampler.seed, **options)
        self.points: dict[int, np.ndarray] = {}
        self.batch = np.empty(0) if self.guided else self.optimizer.ask()
        self.told = 0

    def serves(self, study: optuna.Study, space: Space) -> bool:
        return study.study_name == self.study.study_name and space == self.cube.space

    def _history(self, before: int) -> list[FrozenTrial]:
        """Earlier trials with a point in this space. A published algorithm takes no enqueued ones."""
        trials = self.study.get_trials(deepcopy=False)[:before]
        for trial in trials:
            if trial.number not in self.points and self.cube.space.items() <= trial.distributions.items():
                self.points[trial.number] = np.clip(self.cube.encode(trial.params), 0, 1)
        return [t for t in trials if t.number in self.points and (self.guided or "fixed_params" not in t.system_attrs)]

    def _table(self, trials: list[FrozenTrial]) -> tuple[np.ndarray, np.ndarray]:
        points = np.array([self.points[trial.number] for trial in trials]).reshape(-1, len(self.cube.space))
        return points, np.array([_loss(self.study, trial) for trial in trials])

    def must_wait(self, number: int) -> bool:
        return not self.guided and len(self._history(number)) >= self.told + len(self.batch)

    def propose(self, number: int) -> dict[str, Any]:
        history = self._history(number)
        if self.guided:
            finished = np.array([trial.state.is_finished() for trial in history], dtype=bool)
            points, losses = self._table(history)
            point = self.optimizer.propose(points[finished], losses[finished], points[~finished])
        else:
            while len(history) >= self.told + len(self.batch):
                self.optimizer.tell(*self._table(history[self.told : self.told + len(self.batch)]))
                self.told += len(self.batch)
                self.batch = self.optimizer.ask()
            point = self.batch[max(len(history) - self.told, 0)]
        return self.cube.decode(point)
