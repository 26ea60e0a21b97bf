"""The default task: a search over families and memories, whose best are blended."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial

from ssa_lib.models.family import Params, Space
from ssa_lib.models.registry import FAMILIES
from ssa_lib.pipeline import splitting
from ssa_lib.pipeline.blend import BlendObjective, best_of_each, blend, trained_in_full
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.selection import SEARCHED, Selection, ranking
from ssa_lib.pipeline.space import untuned, with_changes
from ssa_lib.sensors.memory import KINDS
from ssa_lib.sensors.settings import changes_of
from ssa_lib.sensors.task import SensorTask

BLENDED = {name: FAMILIES[name] for name in ("linear", "svr", "boosting")}
_USUAL = BLENDED["svr"].usual | {"trees": 100, "depth": 6, "penalty": 0.01}
_USUAL |= {"memory": "none", "reach": 64, "totals": True, "clipped": False}
_STARTS: list[Params] = [  # the first trials: each family without memory, and with it
    {"family": "linear"},
    {"family": "svr", "C": 3.0, "gamma": 0.5, "relevance": 0.3},
    {"family": "boosting"},
    {"family": "linear", "memory": "exponential"},
    {"family": "boosting", "memory": "exponential", "trend": 1.0, "depth": 4},
    {"family": "svr", "memory": "exponential", "trend": 1.0, "gamma": 0.3},
    {"family": "linear", "memory": "lags", "reach": 16, "penalty": 0.1},
    {"family": "linear", "penalty": 1e-5},
    {"family": "linear", "memory": "blocks", "reach": 32, "clipped": True},
    {"family": "linear", "memory": "lags", "reach": 32, "penalty": 1.0},
    {"family": "linear", "penalty": 1.0, "clipped": True},
    # Smooth curves with little noise, which a flock that has found a line may miss.
    {"family": "svr", "C": 30.0, "gamma": 0.1, "epsilon": 0.05, "relevance": 0.5},
    {"family": "svr", "C": 100.0, "gamma": 0.1, "epsilon": 0.03, "whitening": 0.6},
]
_WORTH_REMEMBERING = 0.95  # of the MSE without memory, which needs no history
_TRIAL_ROWS = 3000
_BINS = 255  # for a boosting finalist: slower, but the inputs' detail counts


def parameters_read(params: Params) -> list[str]:
    """Those of a trial's parameters that make a difference to it."""
    family = params["family"]
    names = ["memory", "totals", "clipped", *BLENDED[family].space]
    if params.get("memory") != "none":
        names.insert(1, "reach")
    if family != "linear":
        names += ["trend", "penalty"]
    return list(dict.fromkeys(names))


def _remembers(trial: FrozenTrial) -> bool:
    params = trial.params
    return params.get("memory", "none") != "none" or params.get("totals", False)


def finalists(study: optuna.Study) -> list[FrozenTrial]:
    """The best trial of each family without memory and with it, and of each target."""
    best_first = ranking(study)
    plain = [trial for trial in best_first if not _remembers(trial)]
    others = [trial for trial in best_first if _remembers(trial)]
    errors = [trial.user_attrs["errors"] for trial in best_first]
    for_targets = [best_first[place] for place in np.argmin(errors, axis=0)]
    chosen = best_of_each(plain) + best_of_each(others) + for_targets
    return list({trial.number: trial for trial in chosen}.values())


class BlendTask(SensorTask):
    """No model was named, so the sparrows choose the family and its memory."""

    validation_rows = 900

    def _choose_model(self) -> None:
        self.family = BLENDED["linear"]  # the first trial's
        # A sensor reads no earlier target, so validation may learn from later rows.
        self.folds = self.plant.folds(of_ordered_rows=splitting.folds_of_stretches)
        self.fixed = {"always_read": self.plant.readings.shape[1]}
        if self.settings.lags is None:
            self.memory = self.plant.longest_memory()
        changes = changes_of(self.settings)
        self.space = with_changes(self._default_space(), changes, lambda _: False)
        self.starts = []
        for start in _STARTS:
            usual = _USUAL | {"totals": "memory" in start} | start
            if (params := untuned(self.space, usual)) not in self.starts:
                self.starts.append(params)

    def _default_space(self) -> Space:
        space = {
            "family": CategoricalDistribution(list(BLENDED)),
            "penalty": FloatDistribution(1e-6, 10, log=True),  # for each row
            "clipped": CategoricalDistribution([False, True]),
            **BLENDED["svr"].space,
            "trees": IntDistribution(20, 200, log=True),
            "depth": BLENDED["boosting"].space["depth"],
        }
        if self.settings.lags is None and self.memory.reach:
            space["memory"] = CategoricalDistribution(KINDS)
            space["reach"] = IntDistribution(1, self.memory.reach, log=True)
            if self.memory.totals:
                space["totals"] = CategoricalDistribution([False, True])
        return space

    def objective(self) -> BlendObjective:
        search = self.search
        families = deepcopy(BLENDED)
        for family in families.values():
            family.trial_rows = _TRIAL_ROWS
        families["svr"].trial_rows = self.settings.search_rows
        return BlendObjective(
            families,
            self.validation,
            self.validated,
            self.measure,
            self.fixed,
            search.seed,
            search.with_size,
        )

    def select(self, study: optuna.Study, objective: Any, jobs: Jobs) -> Selection:
        trials = finalists(study) if self.settings.blend else ranking(study)[:1]
        evidence = np.isfinite(self.validated).sum(axis=0)
        in_full = replace(objective, quick=False, fixed=self.fixed | {"bins": _BINS})
        trained = trained_in_full(trials, in_full, jobs)
        selection = blend(trained, in_full, evidence)
        if plain := [each for each in trained if not _remembers(each.trial)]:
            without_memory = blend(plain, in_full, evidence)
            worthwhile = _WORTH_REMEMBERING * self._error(without_memory)
            if self._error(selection) >= worthwhile:
                selection = without_memory
        team = selection.teams[SEARCHED]
        self.memory = self.memory.enough_for([member.params for member in team])
        return replace(selection, teams={SEARCHED: team})

    def _error(self, selection: Selection) -> float:
        errors = selection.validated[SEARCHED] - self.validated
        return self.measure(errors)["error"]

    def model_fingerprint(self) -> str:
        return "a blend of families"
