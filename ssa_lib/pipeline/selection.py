"""From a finished search to the team that will be tested."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import optuna
import pandas as pd
from joblib import delayed
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.models.family import Params
from ssa_lib.models.training import Epoch
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.objective import Final, Objective
from ssa_lib.pipeline.team import Part, Team, combine
from ssa_lib.search.sampler import seed_for

SEARCHED = "searched"  # the name of the team that the search has found
UNTUNED = "untuned"
_MOST_FINALISTS = 3
_TRIALS_FOR_A_FINALIST = 16  # a short search cannot afford three
_NETWORK_SEEDS = 2  # a network's result depends on its seed, so we average two


@dataclass
class Selection:
    """Everything that was decided on the validation rows."""

    best_params: Params
    teams: dict[str, Team]  # to be tested
    validated: dict[str, np.ndarray] = field(default_factory=dict)  # their estimates
    finalists: pd.DataFrame = field(default_factory=pd.DataFrame)
    history: Sequence[Epoch] = ()

    def add(self, name: str, team: Team, runs: list[Final], validation: Part) -> None:
        """Keep a team, with what its members' full trainings have settled."""
        self.teams[name] = [
            replace(member, params=member.params | run.settled)
            for member, run in zip(team, runs, strict=True)
        ]
        estimates = [run.estimates for run in runs]
        self.validated[name] = combine(team, estimates, validation)


def ranking(study: optuna.Study) -> list[FrozenTrial]:
    """The distinct trials that ran to their end, best first."""
    complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    distinct = [trial for trial in complete if "repeat_of" not in trial.user_attrs]
    if len(study.directions) == 1:
        return sorted(distinct, key=lambda trial: trial.values[0])
    return sorted(distinct, key=lambda trial: trial.user_attrs["fitness"])


def winner(study: optuna.Study, objective: Objective) -> Selection:
    """The best trial's configuration, alone."""
    params = ranking(study)[0].params
    return Selection(params, {SEARCHED: [objective.member(params)]})


def _fresh_team(objective: Objective, params: Params, size: int) -> Team:
    """Members on seeds that the search never used."""
    seeds = [seed_for(objective.seed, number + 1) for number in range(size)]
    members = [objective.member(params, seed) for seed in seeds]
    return [replace(member, share=1 / size) for member in members]


def _finalist_row(trial: FrozenTrial, runs: list[Final]) -> Params:
    """A finalist's fitness is the error of its worse seed, with its handicap."""
    errors = {f"seed_{number}": run.error for number, run in enumerate(runs, 1)}
    fitness = np.max(list(errors.values())) * runs[0].handicap
    search_error = trial.user_attrs["error"]
    return trial.params | {"search": search_error} | errors | {"fitness": fitness}


def _failure(runs: list[Final]) -> str:
    """Why a team cannot be used, or ""."""
    return next((run.failure for run in runs if run.failure), "")


def finals(
    study: optuna.Study,
    objective: Objective,
    jobs: Jobs,
    untuned: Params | None = None,
) -> Selection:
    """Train the best trials in full on fresh seeds, and keep the steadiest.

    A trial is short, and the best of many has had some luck. The `untuned`
    configuration, if there is one, is trained beside them as a rival.
    """
    n_finalists = 1 + len(study.trials) // _TRIALS_FOR_A_FINALIST
    finalists = ranking(study)[: min(n_finalists, _MOST_FINALISTS)]
    size = _NETWORK_SEEDS if objective.family.reads_windows else 1
    teams = {}
    if untuned is not None:
        teams[UNTUNED] = _fresh_team(objective, untuned, size=1)
    for trial in finalists:
        teams[f"trial {trial.number}"] = _fresh_team(objective, trial.params, size)
    calls = {name: list(map(delayed(objective.final), teams[name])) for name in teams}
    runs = jobs.run("Finals", calls)

    rows = {}
    for trial in finalists:
        rows[trial.number] = _finalist_row(trial, runs[f"trial {trial.number}"])
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("trial")
    table = table.sort_values("fitness", na_position="last")
    best = table.index[0]
    best_runs = runs[f"trial {best}"]
    if cause := _failure(best_runs):
        raise RuntimeError(
            f"No finalist could be trained in full. First cause: {cause}"
        )

    best_params = study.get_trials(deepcopy=False)[best].params
    selection = Selection(
        best_params, {}, finalists=table, history=best_runs[0].history
    )
    validation = objective.folds[-1].held_out
    selection.add(SEARCHED, teams[f"trial {best}"], best_runs, validation)
    if untuned is not None:
        if cause := _failure(runs[UNTUNED]):
            message = f"The untuned model is not among the rivals. It failed: {cause}"
            warnings.warn(message, stacklevel=2)
        else:
            selection.add(UNTUNED, teams[UNTUNED], runs[UNTUNED], validation)
    return selection
