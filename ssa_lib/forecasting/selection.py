"""Choosing a network on the validation part, and refitting the choice on more rows."""

from dataclasses import dataclass, fields
from typing import Any

import joblib
import numpy as np
import optuna
import pandas as pd

from ssa_lib.forecasting.baselines import Baselines
from ssa_lib.forecasting.features import Features, Readings
from ssa_lib.forecasting.network import Network
from ssa_lib.forecasting.problem import Problem
from ssa_lib.forecasting.settings import untuned
from ssa_lib.forecasting.task import Task, cost_factor
from ssa_lib.forecasting.training import Examples, Trained, mean_loss
from ssa_lib.forecasting.windows import ahead
from ssa_lib.progress import Progress
from ssa_lib.search.sampler import seed_for
from ssa_lib.search.space import extremes
from ssa_lib.search.tuning import tune

SEEDS, _FINALISTS = 2, 3
_NOT_PART_OF_A_SEARCH = (
    "n_trials",
    "timeout",
    "storage",
    "n_jobs",
    "progress",
    "coverage",
    "space",
)


@dataclass
class Corrector:
    """Trained networks of one shape, whose mean is added to a simple forecast."""

    params: dict[str, Any]
    members: list[np.ndarray]
    spread: float

    def examples(
        self, features: Features, readings: Readings, origins: np.ndarray, horizon: int
    ) -> Examples:
        rows = features.network_rows(readings, self.params["inputs"])
        return Examples(
            rows, readings.known.astype(np.float32), origins, np.empty((0, horizon))
        )

    def networks(self, examples: Examples) -> list[Network]:
        return [examples.network(self.params, weights) for weights in self.members]


@dataclass
class Models:
    """The baselines and networks that were fitted on one stretch of rows."""

    baselines: Baselines
    correctors: dict[str, Corrector]

    def predict(
        self, features: Features, readings: Readings, origins: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Each model's forecasts in the target's units, shaped (origin, step ahead)."""
        forecasts = self.baselines.predict(readings, origins)
        for name, corrector in self.correctors.items():
            examples = corrector.examples(
                features, readings, origins, self.baselines.horizon
            )
            correction = np.mean(
                [examples.predict(network) for network in corrector.networks(examples)],
                axis=0,
            )
            forecasts[name] = forecasts.get(
                corrector.params["base"], 0
            ) + corrector.spread * correction.astype(float)
        return {name: features.unscale(values) for name, values in forecasts.items()}


class Selection:
    """Search, finals and refits for one problem. Only `refit` is ever given rows of the test part."""

    def __init__(self, problem: Problem, run: joblib.Parallel) -> None:
        self.problem, self.settings, self.run = problem, problem.settings, run
        training, validation = (
            problem.origins["training"],
            problem.origins["validation"],
        )
        self.baselines = Baselines.choose(
            problem.features, problem.readings, training, validation, problem.horizon
        )
        self.task = self._task(self.baselines, training, validation, problem.space)
        self.runs: dict[str, tuple[dict[str, Any], list[Trained]]] = {}

    def _task(
        self, baselines: Baselines, fitted: np.ndarray, checked: np.ndarray, space: Any
    ) -> Task:
        problem, settings, origins = (
            self.problem,
            self.settings,
            np.concatenate([fitted, checked]),
        )
        forecasts = baselines.predict(problem.readings, origins)
        actual = ahead(problem.readings.actual, origins, problem.horizon)
        residuals = {
            base: (actual - forecasts.get(base, 0)).astype(np.float32)
            for base in extremes(space["base"])
        }
        spreads = {
            base: max(1e-6, mean_loss(r[: len(fitted)], "mse") ** 0.5)
            for base, r in residuals.items()
        }
        return Task(
            rows={
                name: problem.features.network_rows(problem.readings, name)
                for name in extremes(space["inputs"])
            },
            known=problem.readings.known.astype(np.float32),
            origins=origins,
            residuals=residuals,
            n_fitted=len(fitted),
            spreads=spreads | {"none": 1.0},
            loss=settings.loss,
            epochs=settings.epochs,
            seed=settings.seed,
            unit=problem.features.scalers["target"][1, 0],
            with_size=settings.optimizer == "nsga2",
        )

    def search(self) -> optuna.Study:
        """Short trainings, most of them stopped early."""
        settings = self.settings
        shared = {
            f.name: getattr(settings, f.name)
            for f in fields(settings)
            if f.name not in _NOT_PART_OF_A_SEARCH
        }
        return tune(
            self.task.trial,
            self.problem.space,
            settings.n_trials,
            optimizer=settings.optimizer,
            n_objectives=1 + self.task.with_size,
            timeout=settings.timeout,
            n_jobs=self.run.n_jobs,
            storage=settings.storage,
            seed=settings.seed,
            data={
                "table": self.problem.rows.iloc[: self.problem.parts["validation"].stop]
            }
            | shared,
            progress=settings.progress,
        )

    def untuned(self) -> dict[str, Any]:
        """The usual settings, on the base that validates best."""
        losses = {
            b: mean_loss(r[self.task.n_fitted :], self.settings.loss)
            for b, r in self.task.residuals.items()
        }
        return untuned(self.problem.space, min(losses, key=losses.__getitem__))

    def finals(self, study: optuna.Study) -> pd.DataFrame:
        """Train the best trials in full on fresh seeds, and keep the one whose worse seed does best for its cost."""
        complete = study.get_trials(
            deepcopy=False, states=[optuna.trial.TrialState.COMPLETE]
        )
        best = sorted(
            (t for t in complete if "repeat_of" not in t.user_attrs),
            key=lambda t: t.user_attrs["fitness"],
        )
        best = best[: min(_FINALISTS, 1 + len(study.trials) // 16)]
        usual = self.untuned()
        jobs = [(usual, 0)] + [
            (trial.params, member) for trial in best for member in range(SEEDS)
        ]
        plain, *runs = self._train(
            "Finals", [(self.task, params, member, None) for params, member in jobs]
        )
        rows, entries = {}, {}
        for place, trial in enumerate(best):
            entries[trial.number] = (
                trial.params,
                own := runs[place * SEEDS : (place + 1) * SEEDS],
            )
            errors = {
                f"seed_{i}": self.task.error(trial.params, state.loss)
                for i, state in enumerate(own, 1)
            }
            factor = cost_factor(
                trial.params, self.task.examples(trial.params, slice(1))
            )
            fitness = np.nan_to_num(np.max(list(errors.values())) * factor, nan=np.inf)
            rows[trial.number] = (
                trial.params
                | {"search": trial.user_attrs["error"]}
                | errors
                | {"fitness": fitness}
            )
        table = (
            pd.DataFrame.from_dict(rows, orient="index")
            .rename_axis("trial")
            .sort_values("fitness")
        )
        self.runs = {"network": entries[table.index[0]], "untuned": (usual, [plain])}
        return table

    def _train(self, stage: str, jobs: list[Any]) -> list[Trained]:
        """Run each (task, params, member, rates). A member's seed is one that the search never used."""
        calls = (
            joblib.delayed(task.train)(
                params, seed_for(self.settings.seed, member + 1), rates
            )
            for task, params, member, rates in jobs
        )
        states = []
        with Progress(stage, len(jobs), "network", shown=self.settings.progress) as bar:
            for state in self.run(calls):
                states.append(state)
                bar.advance()
            bar.finish(f"{stage}: {len(states)} networks trained")
        return states

    def models(self) -> Models:
        """The models as the training part alone made them."""
        correctors = {
            name: Corrector(
                params,
                [state.weights for state in states],
                self.task.spreads[params["base"]],
            )
            for name, (params, states) in self.runs.items()
        }
        return Models(self.baselines, correctors)

    def refit(self, plans: list[tuple[int, list[str]]]) -> list[Models]:
        """For each (row, names), fit the baselines and those networks afresh on everything before that row."""
        results, jobs, waiting = [], [], []
        for stop, names in plans:
            origins = self.problem.origins_in(0, stop)
            models = Models(self.baselines.refit(self.problem.readings, origins), {})
            task = self._task(
                models.baselines, origins, origins[:0], self.problem.space
            )
            for name in names:
                params, states = self.runs[name]
                models.correctors[name] = Corrector(
                    params, [], task.spreads[params["base"]]
                )
                for member, state in enumerate(states):
                    jobs.append((task, params, member, state.rates))
                    waiting.append(models.correctors[name])
            results.append(models)
        for corrector, state in zip(waiting, self._train("Refit", jobs), strict=True):
            corrector.members.append(state.weights)
        return results
