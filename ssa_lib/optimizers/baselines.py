"""Random search and Optuna's TPE, behind the same interface as the swarms."""

import numpy as np

from ssa_lib.optimizers.base import Flight, Optimizer

_BATCH = 100  # random points an ask; any number gives the same draws


class Random(Optimizer):
    """Independent, even draws from the box."""

    title = "random search"

    def fly(self) -> Flight:
        while True:
            yield self.uniform(_BATCH)


class TPE(Optimizer):
    """Optuna's Tree-structured Parzen Estimator with its default settings."""

    title = "tree-structured Parzen estimator"

    def fly(self) -> Flight:
        import optuna  # slow to import, and the other optimisers do without it

        space: dict[str, optuna.distributions.BaseDistribution] = {
            f"x{j}": optuna.distributions.FloatDistribution(self.low[j], self.high[j])
            for j in range(self.d)
        }
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=int(self.rng.integers(2**32)))
        study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        while True:
            trial = study.ask(space)
            _, values = yield np.array([[trial.params[name] for name in space]])
            study.tell(trial, values[0])
