"""An optimiser's name and options, as the Optuna samplers that `tune` asks."""

import warnings
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, NSGAIISampler, TPESampler, nsgaii
from optuna.search_space import intersection_search_space
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.errors import InputError
from ssa_lib.optimizers import describe_search, make_optimizer
from ssa_lib.optimizers.base import Swarm, counted
from ssa_lib.search.choices import numbered_space
from ssa_lib.search.sampler import SparrowSampler, seed_for
from ssa_lib.search.space import Space

# Sets the flock and the schedules when only a timeout ends the search.
_PLANNED_TRIALS = 100

# NSGA-II's population is a quarter of the budget, so that even a small search evolves.
_GENERATIONS = 4
_SMALLEST_POPULATION = 4
_LARGEST_POPULATION = 30
# Of NSGA-II's crossover and mutation. The larger, the nearer a child to its parents.
_DISTRIBUTION_INDEX = 20


class _NSGAII(NSGAIISampler):
    """Optuna's compares the spaces of all trials, but those of `tune` have one."""

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        first = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])[:1]
        space = intersection_search_space(first)
        return {name: each for name, each in space.items() if not each.single()}


class Strategy:
    """How the trials of one search are proposed. Bad options are refused at once."""

    def __init__(
        self,
        optimizer: str,
        seed: int,
        n_trials: int | None,
        options: Mapping[str, Any],
        space: Space | None = None,
    ) -> None:
        self.optimizer = optimizer
        self.seed = seed
        self.planned_trials = n_trials or _PLANNED_TRIALS
        self.options = dict(options)
        self.sparrows: SparrowSampler | None = None
        try:
            if optimizer not in ("tpe", "nsga2"):
                self.sparrows = SparrowSampler(
                    optimizer,
                    seed,
                    n_trials=self.planned_trials,
                    space=space,
                    **options,
                )
            self.sampler(0)
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{optimizer!r} does not take these options ({error}): leave them out."
            ) from error

    @property
    def sees_running_trials(self) -> bool:
        """Whether it can add to a batch that a stored search left unfinished."""
        return self.optimizer in ("guided", "tpe", "nsga2")

    def sampled(self, space: Space) -> Space:
        """The space as the samplers see it. Optuna's own need plain choices."""
        return numbered_space(space) if self.sparrows is None else space

    def must_wait(self, study: optuna.Study) -> bool:
        """Whether the next proposal needs the results of running trials."""
        return self.sparrows is not None and self.sparrows.must_wait(study)

    def sampler(self, number: int) -> BaseSampler:
        """The sampler for one trial.

        Optuna's own keep a random state that the log does not hold, so each trial
        gets a freshly seeded one.
        """
        if self.sparrows is not None:
            return self.sparrows
        seed = seed_for(self.seed, number)
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            if self.optimizer == "tpe":
                return TPESampler(seed=seed, **self.options)
            defaults: dict[str, Any] = {
                "crossover": nsgaii.SBXCrossover(eta=_DISTRIBUTION_INDEX),
                "mutation": nsgaii.PolynomialMutation(eta=_DISTRIBUTION_INDEX),
                "population_size": self._default_population(),
            }
            return _NSGAII(seed=seed, **(defaults | self.options))

    def _default_population(self) -> int:
        size = self.planned_trials // _GENERATIONS
        return min(_LARGEST_POPULATION, max(_SMALLEST_POPULATION, size))

    def describe(self, n_evals: int) -> str:
        """The search as it ran, which a timeout can make shorter than planned."""
        if self.optimizer == "nsga2":
            size = self.options.get("population_size", self._default_population())
            generations = round(max(0, n_evals - size) / size, 1)
            return (
                f"nsga2 (NSGA-II): population {size}, "
                f"{counted(generations, 'generation')}, {n_evals} evaluations"
            )
        if self.optimizer == "tpe":
            return describe_search("tpe", n_evals)
        options = dict(self.options)
        planned = make_optimizer(
            self.optimizer, [(0, 1)], self.planned_trials, 0, **options
        )
        if isinstance(planned, Swarm):
            options["n_birds"] = planned.n_birds
        return describe_search(self.optimizer, n_evals, **options)
