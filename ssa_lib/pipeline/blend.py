"""A search over several families, whose best trials are blended by one rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import optuna
import pandas as pd
from joblib import delayed
from optuna.trial import FrozenTrial
from scipy.optimize import nnls

from ssa_lib.errors import one_line
from ssa_lib.models.family import Family, Params
from ssa_lib.pipeline.jobs import Jobs
from ssa_lib.pipeline.objective import Measure
from ssa_lib.pipeline.selection import SEARCHED, UNTUNED, Selection, ranking
from ssa_lib.pipeline.team import Fold, Member, fit_member
from ssa_lib.threads import one_thread

_WORTH_OF_THE_PRIOR = 30  # independent errors
_SMALLEST_SHARE = 0.04  # a member with less is not worth its refits
_SUM_TO_ONE = 1e3  # how hard least squares is held to that
_ROUNDING = 1e-9  # of the largest error: a smaller one is none


def blend_shares(errors: np.ndarray, prior: np.ndarray, evidence: float) -> np.ndarray:
    """The shares, none negative, whose blend has the least squared error.

    `errors` is (value, member), and is worth `evidence` independent values. The fewer
    those are, the harder the shares are pulled towards the `prior` ones.
    """
    sizes = np.linalg.norm(errors, axis=0)
    relative = errors / max(sizes.min(), _ROUNDING * sizes.max(), _ROUNDING)
    pulls = np.sqrt(_WORTH_OF_THE_PRIOR / evidence / (prior * len(prior)))
    # Least squares meets three kinds of wish: no error, the prior, and a sum of 1.
    wishes = np.vstack([relative, np.diag(pulls), np.full(len(prior), _SUM_TO_ONE)])
    wanted = np.concatenate([np.zeros(len(errors)), pulls * prior, [_SUM_TO_ONE]])
    shares, _ = nnls(wishes, wanted)
    return shares / shares.sum()


def shares_by_output(
    errors: np.ndarray, prior: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """Each output's own shares, as (output, member), of the members worth keeping.

    `errors` is (value, output, member), and NaN where nothing was measured. An output
    with no value, such as a far step of a short series, keeps the last one's shares.
    """

    def among(members: np.ndarray) -> np.ndarray:
        shares = np.zeros(errors.shape[1:])
        own = own_prior = prior[members] / prior[members].sum()
        for output, values in enumerate(errors.swapaxes(0, 1)):
            measured = values[np.isfinite(values[:, 0])][:, members]
            if len(measured):
                own = blend_shares(measured, own_prior, evidence[output])
            shares[output, members] = own
        return shares

    of_all = among(np.ones(len(prior), bool))
    return among(of_all.mean(axis=0) >= _SMALLEST_SHARE)


@dataclass
class BlendObjective:
    """A configuration's error over all the folds. Its "family" says what is fitted."""

    families: Mapping[str, Family]
    folds: Sequence[Fold]
    actual: np.ndarray  # of all the held-out rows
    measure: Measure
    fixed: Params
    seed: int
    with_size: bool = False  # whether the model's size is a second objective
    quick: bool = True  # a trial learns from fewer examples than a finalist

    def member(self, params: Params) -> Member:
        """A model with this configuration, not yet fitted."""
        family = self.families[params["family"]]
        most = family.trial_rows if self.quick else family.final_rows
        return Member(family, self.fixed | params | {"most_examples": most}, self.seed)

    def estimates(self, member: Member) -> tuple[np.ndarray, int]:
        """What it says of every fold's held-out rows, and its last size."""
        estimates = []
        for training, held_out in self.folds:
            state = fit_member(member, training)
            with one_thread():
                estimates.append(held_out.estimates(member, state))
        if not all(np.isfinite(each).all() for each in estimates):
            raise FloatingPointError("training diverged")
        return np.vstack(estimates), member.family.size(state)

    def __call__(self, params: Params) -> dict[str, Any]:
        """One trial."""
        estimates, size = self.estimates(self.member(params))
        notes = self.measure(estimates - self.actual)
        error = notes["error"]
        value = (error, size) if self.with_size else error
        return notes | {"value": value, "size": size, "fitness": error}

    def final(self, member: Member) -> np.ndarray | str:
        """A finalist's estimates, or why it has none."""
        try:
            return self.estimates(member)[0]
        except Exception as error:  # one model's failure must not lose the search
            return one_line(error)


def best_of_each(best_first: list[FrozenTrial]) -> list[FrozenTrial]:
    """The best of these trials in each family."""
    best = {trial.params["family"]: trial for trial in reversed(best_first)}
    return list(best.values())


def finalists(study: optuna.Study, n_starts: int) -> list[FrozenTrial]:
    """The best trial of each family, and the starts, which owe nothing to luck."""
    best_first = ranking(study)
    kept = {*range(n_starts), *(trial.number for trial in best_of_each(best_first))}
    in_order = sorted(best_first, key=lambda trial: trial.number)
    return [trial for trial in in_order if trial.number in kept]


class Finalist(NamedTuple):
    trial: FrozenTrial
    estimates: np.ndarray  # of every fold's held-out rows


def trained_in_full(
    trials: list[FrozenTrial], objective: BlendObjective, jobs: Jobs
) -> list[Finalist]:
    """Those of the trials that do not fail."""
    calls = {
        trial.number: [delayed(objective.final)(objective.member(trial.params))]
        for trial in trials
    }
    results = jobs.run("Finals", calls)
    runs = [results[trial.number][0] for trial in trials]
    trained = [
        Finalist(trial, run)
        for trial, run in zip(trials, runs, strict=True)
        if not isinstance(run, str)
    ]
    if not trained:
        raise RuntimeError(
            f"No finalist could be trained in full. First cause: {runs[0]}"
        )
    return trained


def blend(
    trained: list[Finalist], objective: BlendObjective, evidence: np.ndarray
) -> Selection:
    """Share the estimate among the finalists."""
    trials = [each.trial for each in trained]
    estimates = {each.trial.number: each.estimates for each in trained}
    members = {trial.number: objective.member(trial.params) for trial in trials}
    table = _table(trials)
    errors = np.stack([each - objective.actual for each in estimates.values()], axis=-1)
    by_member = np.moveaxis(errors, -1, 0)
    table["error"] = [objective.measure(each)["error"] for each in by_member]
    trust = pd.Series({number: members[number].family.trust for number in estimates})
    # A family's weight is divided among its members.
    prior = trust / trust.groupby(table["family"]).transform("size")
    shares = shares_by_output(errors, prior.to_numpy(), evidence)
    table["share"] = shares.mean(axis=0)

    team = [
        replace(members[number], share=share)
        for number, share in zip(estimates, shares.T, strict=True)
        if share.any()
    ]
    blended = sum(map(np.multiply, estimates.values(), shares.T))
    first = table.index[0]
    teams = {SEARCHED: team, UNTUNED: [members[first]]}
    validated = {SEARCHED: np.asarray(blended), UNTUNED: estimates[first]}
    best = next(trial for trial in trials if trial.number == table["error"].idxmin())
    table = table.sort_values("share", ascending=False, kind="stable")
    leading = ["family", "share", "error", "search"]
    table = table[leading + [name for name in table if name not in leading]]
    return Selection(best.params, teams, validated, table)


def _table(trials: list[FrozenTrial]) -> pd.DataFrame:
    """A row for each trial, with its parameters and its error in the search."""
    rows = {
        trial.number: trial.params | {"search": trial.user_attrs["error"]}
        for trial in trials
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("trial")
