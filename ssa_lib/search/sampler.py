"""The optimisers as an Optuna sampler."""

import math
import threading
import zlib
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.errors import InputError, require_count
from ssa_lib.optimizers import make_optimizer
from ssa_lib.search.space import Cube, Space


def seed_for(*keys: int) -> int:
    """A seed that depends on the keys alone, so that a resumed search draws what an unbroken one would."""
    return int(np.random.SeedSequence(keys).generate_state(1)[0])


def _loss(trial: FrozenTrial, earlier: list[FrozenTrial], sign: int) -> float:
    """A trial's result with lower as better, or inf if it has none.

    An early report is not comparable with a final value. So a pruned trial gets the final value that ranks
    among the earlier complete trials as its last report ranked among theirs, plus any excess over their worst.
    """
    if trial.state == TrialState.COMPLETE:
        return sign * trial.values[0]
    if trial.state != TrialState.PRUNED or (step := trial.last_step) is None:
        return math.inf
    report = sign * trial.intermediate_values[step]
    peers = [
        t
        for t in earlier
        if t.state == TrialState.COMPLETE and step in t.intermediate_values
    ]
    if not peers:
        return report
    reports, finals = np.sort(
        [
            [sign * t.intermediate_values[step] for t in peers],
            [sign * t.values[0] for t in peers],
        ]
    )
    return float(np.interp(report, reports, finals)) + max(report - reports[-1], 0)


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

    Examples:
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
        require_count("n_trials", n_trials)
        self.optimizer, self.n_trials, self.space, self.options = (
            optimizer,
            n_trials,
            space,
            options,
        )
        self.seed = (
            int(np.random.default_rng().integers(2**32)) if seed is None else seed
        )
        make_optimizer(
            optimizer, [(0, 1)], n_trials, self.seed, **options
        )  # refuses bad settings now
        self._flocks: dict[tuple[str, int], _Flock] = {}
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
                "SparrowSampler takes one objective: for several, use optuna.samplers.NSGAIISampler."
            )
        if self.optimizer == "random":
            return {}
        space = self.space or optuna.search_space.intersection_search_space(
            study.get_trials(deepcopy=False)
        )
        return {
            name: distribution
            for name, distribution in space.items()
            if not distribution.single()
        }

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
            key = (
                study.study_name,
                trials[0].number,
            )  # Hyperband shows each of its brackets as a study
            if key not in self._flocks or self._flocks[key].cube.space != search_space:
                sign = (
                    -1 if study.direction == optuna.study.StudyDirection.MAXIMIZE else 1
                )
                self._flocks[key] = _Flock(
                    self, search_space, self.seed + trials[0].number, sign
                )
            return self._flocks[key].propose(trials, trial.number)

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        rng = np.random.default_rng(
            [self.seed, trial.number, zlib.crc32(param_name.encode())]
        )
        return Cube({param_name: param_distribution}).decode(rng.random(1))[param_name]

    def must_wait(self, study: optuna.Study) -> bool:
        """Whether the next proposal needs the results of trials that are still running."""
        return any(
            flock.must_wait(study.get_trials(deepcopy=False))
            for flock in self._flocks.values()
        )


class _Flock:
    """One optimiser, brought up to date from one study's trials."""

    def __init__(
        self, sampler: SparrowSampler, space: Space, seed: int, sign: int
    ) -> None:
        self.cube, self.sign, self.guided = (
            Cube(space),
            sign,
            sampler.optimizer == "guided",
        )
        options = sampler.options | (
            {"snap": self.cube.snap, "categories": self.cube.categories}
            if self.guided
            else {}
        )
        self.optimizer: Any = make_optimizer(
            sampler.optimizer, [(0, 1)] * len(space), sampler.n_trials, seed, **options
        )
        self.points: dict[
            int, np.ndarray
        ] = {}  # by trial number; a proposal, until the trial has its parameters
        self.losses: dict[int, float] = {}  # of finished trials
        self.told = 0

    def _history(self, trials: list[FrozenTrial]) -> list[int]:
        """The numbers of the trials with a point in this space. A published algorithm takes no enqueued ones."""
        for index, trial in enumerate(trials):
            if trial.number not in self.losses:
                if self.cube.space.items() <= trial.distributions.items():
                    self.points[trial.number] = np.clip(
                        self.cube.encode(trial.params), 0, 1
                    )
                if trial.state.is_finished():
                    self.losses[trial.number] = _loss(trial, trials[:index], self.sign)
        usable = (
            trial
            for trial in trials
            if self.guided or "fixed_params" not in trial.system_attrs
        )
        return [trial.number for trial in usable if trial.number in self.points]

    def _table(self, numbers: list[int]) -> tuple[np.ndarray, np.ndarray]:
        points = np.array([self.points[number] for number in numbers]).reshape(
            -1, len(self.cube.space)
        )
        return points, np.array(
            [self.losses.get(number, math.inf) for number in numbers]
        )

    def must_wait(self, trials: list[FrozenTrial]) -> bool:
        return not self.guided and len(self._history(trials)) >= self.told + len(
            self.optimizer.ask()
        )

    def propose(self, trials: list[FrozenTrial], number: int) -> dict[str, Any]:
        history = [other for other in self._history(trials) if other != number]
        if self.guided:
            finished = np.array([other in self.losses for other in history], dtype=bool)
            points, losses = self._table(history)
            point = self.optimizer.propose(
                points[finished], losses[finished], points[~finished]
            )
        else:
            while len(history) >= self.told + len(batch := self.optimizer.ask()):
                points, losses = self._table(
                    history[self.told : self.told + len(batch)]
                )
                # A bird keeps its exact position, unless the trial ran somewhere else than it was sent.
                self.optimizer.tell(
                    np.where(np.isclose(self.cube.snap(batch), points), batch, points),
                    losses,
                )
                self.told += len(batch)
            point = batch[len(history) - self.told]
        self.points[number] = point
        return self.cube.decode(point)
