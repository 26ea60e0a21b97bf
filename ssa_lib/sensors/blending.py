"""Which of the SVR's trials are averaged, and when PLS takes their place.

A search fits the accidents of its validation rows. So the winner is averaged with
trials that come close by other means, and with the cautious first trial.
"""

from dataclasses import dataclass, replace

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.models.family import Space
from ssa_lib.pipeline.objective import Objective
from ssa_lib.pipeline.selection import SEARCHED, Selection, winner
from ssa_lib.pipeline.team import Member, Team
from ssa_lib.search.space import Cube

_MOST_CLOSE_TRIALS = 5
_APART = 0.35  # the least distance between two of them, in the unit cube
# Ratios of validation MSE:
_TIE = 1.05  # PLS wins if it is this near to the best trial
_CLOSE = 1.25  # a trial joins the team if it is this near
_HOPELESS = 10  # the cautious trial is left out if it is this far
_TINY = 1e-12  # so that no ratio divides by zero


@dataclass
class Rival:
    """PLS, and its validation error for each target."""

    member: Member
    errors: np.ndarray


def close_trials(errors: np.ndarray, points: np.ndarray) -> list[int]:
    """The best trial, and others that are nearly as good and unlike each other."""
    best, *others = np.argsort(errors, kind="stable").tolist()
    chosen = [best]
    for place in others:
        distances = np.linalg.norm(points[chosen] - points[place], axis=1)
        close = errors[place] <= _CLOSE * errors[best]
        if close and distances.min() >= _APART and len(chosen) < _MOST_CLOSE_TRIALS:
            chosen.append(place)
    return chosen


def trial_shares(
    errors: np.ndarray, whitenings: np.ndarray, points: np.ndarray, pls_error: float
) -> tuple[np.ndarray, float]:
    """Each trial's share of one target's estimate, and the share of PLS."""
    shares = np.zeros(len(errors))
    if pls_error <= _TIE * errors.min():
        return shares, 1.0

    # Whitening magnifies a sensor's drift, so it must win clearly.
    errors = errors * (1 + whitenings)
    best_error = min(errors.min(), pls_error)
    if errors[0] < _HOPELESS * best_error:
        shares[0] = best_error / (best_error + errors[0])
    rest = 1 - shares[0]
    if pls_error == best_error:
        return shares, rest
    chosen = close_trials(errors, points)
    shares[chosen] += rest / len(chosen)
    return shares, 0.0


def _for_target(member: Member, target: int, share: float) -> Member:
    components = [member.params["components"][target]]
    params = member.params | {"components": components}
    return replace(member, params=params, share=float(share), output=target)


def _team(
    target: int,
    trials: list[FrozenTrial],
    points: np.ndarray,
    objective: Objective,
    pls: Rival,
) -> Team:
    errors = np.array([trial.user_attrs["errors"][target] for trial in trials]) + _TINY
    members = [objective.member(trial.params) for trial in trials]
    whitenings = np.array([member.params["whitening"] for member in members])
    shares, pls_share = trial_shares(errors, whitenings, points, pls.errors[target])

    places = np.flatnonzero(shares)
    team = []
    for number, place in enumerate(places):
        member = _for_target(members[place], target, shares[place])
        # The members divide a long table's rows between them.
        member.params |= {"member": number, "members": len(places)}
        team.append(member)
    if pls_share:
        team.append(_for_target(pls.member, target, pls_share))
    return team


def blend(
    study: optuna.Study, objective: Objective, space: Space, pls: Rival
) -> Selection:
    """A team for each target."""
    trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
    cube = Cube(space)
    points = np.array([cube.encode(each.params) for each in trials])
    team = []
    for target in range(len(pls.errors)):
        team += _team(target, trials, points, objective, pls)
    return replace(winner(study, objective), teams={SEARCHED: team})
