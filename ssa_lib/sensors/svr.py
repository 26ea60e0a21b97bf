"""K-Means++ regimes, with an RBF support vector regression for each regime and target."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVR

from ssa_lib.sensors.training import (
    Model,
    Training,
    in_units,
    linear,
    nearest,
    ranked,
    standardised,
    whitener,
)

SPACE = {
    "C": FloatDistribution(
        0.03, 1000, log=True
    ),  # C and epsilon are in standard deviations of what is left to fit
    "gamma": FloatDistribution(0.003, 10, log=True),  # times scikit-learn's "scale"
    "epsilon": FloatDistribution(0.01, 0.5, log=True),
    "regimes": IntDistribution(1, 6, log=True),
    "ranks": CategoricalDistribution([False, True]),
    "relevance": FloatDistribution(0, 1),
    "whitening": FloatDistribution(0, 1),
    "trend": FloatDistribution(0, 1),
}
PLAIN = {"regimes": 1, "ranks": False, "relevance": 0.0, "whitening": 0.0, "trend": 0.0}
_DEFAULT = PLAIN | {"C": 1.0, "gamma": 1.0, "epsilon": 0.1}
STARTS = [
    _DEFAULT
    | {
        "gamma": 0.5,
        "ranks": True,
        "relevance": 0.7,
    },  # cautious: ranks bound what a wild reading can do
    _DEFAULT,  # scikit-learn's SVR()
    _DEFAULT | {"C": 0.03, "gamma": 0.003, "trend": 1.0},  # nearly linear
    _DEFAULT
    | {"C": 100.0, "gamma": 0.1, "epsilon": 0.03, "whitening": 0.6},  # for spectra
    *(
        _DEFAULT | {"C": c, "gamma": gamma}
        for c, gamma in [(3.0, 0.3), (20.0, 0.1), (200.0, 0.03)]
    ),  # the usual valley
]
_PIECE = 2500  # the most rows in one solve: its time and memory grow with their square
_ITERATIONS = 20  # a row, after which the solver stops where it is


def _expert(
    points: np.ndarray, u: np.ndarray, params: dict[str, Any], pieces: list[np.ndarray]
) -> Model:
    """The mean of one SVR for each piece of the rows, which is itself a single sum of kernels."""
    gamma, size = params["gamma"] / max(points.var(axis=0).sum(), 1e-12), u.std() or 1.0
    weights, bias = np.zeros(len(u)), 0.0
    for rows in pieces:
        solver = SVR(
            kernel="precomputed", C=params["C"], epsilon=params["epsilon"], tol=5e-3
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solver.set_params(max_iter=_ITERATIONS * len(rows))
            solver.fit(rbf_kernel(points[rows], gamma=gamma), u[rows] / size)
        weights[rows[solver.support_]] += solver.dual_coef_[0] * size / len(pieces)
        bias += solver.intercept_[0] * size / len(pieces)
    return {
        "vectors": points[weights != 0],
        "weights": weights[weights != 0],
        "bias": bias,
        "gamma": gamma,
    }


def _pieces(n: int, member: int, members: int) -> list[np.ndarray]:
    """One member's pieces of `n` rows. Between them, the members use every row."""
    each = math.ceil(n / _PIECE / members)
    starts = (member * each + np.arange(each)) * n // (members * each)
    return [(start + np.arange(min(n, _PIECE))) % n for start in starts]


def _member(
    training: Training, target: int, params: dict[str, Any], number: int, members: int
) -> Model:
    """A share of the PLS estimate, and an expert in each regime for what it leaves. Without a `C`, PLS alone."""
    rows, trend = (
        training.known[target],
        params["trend"] * training.pls[target][:, params["components"]],
    )
    member = {"share": params["share"], "trend": trend, "experts": []}
    if "C" not in params:
        return member
    z, centres = training.z[rows], training.centres(params["regimes"])
    view = training.ranks[rows] if params["ranks"] else z
    stretch = training.relevance[target] ** params["relevance"] / np.where(
        np.ptp(view, 0), view.std(0), np.inf
    )
    matrix = stretch[:, None] * whitener(view * stretch, params["whitening"])
    points, left, regime = (
        view @ matrix,
        training.u[rows, target] - linear(z, trend),
        nearest(z, centres),
    )
    inside = (regime == place for place in range(len(centres)))
    experts = [
        _expert(points[i], left[i], params, _pieces(i.sum(), number, members))
        for i in inside
    ]
    return member | {
        "ranks": params["ranks"],
        "matrix": matrix,
        "centres": centres,
        "experts": experts,
    }


def fit(training: Training, teams: Sequence[Sequence[dict[str, Any]]]) -> Model:
    """Fit each target's team of configurations, whose estimates are added in their shares."""
    fitted = [
        [
            _member(training, target, params, number, len(team))
            for number, params in enumerate(team)
        ]
        for target, team in enumerate(teams)
    ]
    return {"scales": training.scales, "quantiles": training.quantiles, "teams": fitted}


def predict(model: Model, x: np.ndarray) -> np.ndarray:
    """A column for each target. Each row goes to the expert whose centre is nearest."""
    z, u = standardised(model["scales"], x), np.zeros((len(model["teams"]), len(x)))
    ranks = ranked(z, model["quantiles"])
    for total, team in zip(u, model["teams"], strict=True):
        for member in team:
            estimate = linear(z, member["trend"])
            if member["experts"]:
                points, regime = (
                    (ranks if member["ranks"] else z) @ member["matrix"],
                    nearest(z, member["centres"]),
                )
            for place, expert in enumerate(member["experts"]):
                estimate[inside := regime == place] += expert["bias"]
                if inside.any() and len(expert["weights"]):
                    kernel = rbf_kernel(
                        points[inside], expert["vectors"], expert["gamma"]
                    )
                    estimate[inside] += kernel @ expert["weights"]
            total += member["share"] * estimate
    return in_units(model["scales"], u.T)


def size(model: Model) -> int:
    """The number of support vectors."""
    return sum(
        len(expert["weights"])
        for team in model["teams"]
        for member in team
        for expert in member["experts"]
    )
