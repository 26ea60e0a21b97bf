"""K-Means++ regimes, with an RBF support vector regression in each.

An output's estimate is a share of a linear one (the trend), plus what the expert of
the row's regime makes of the rest.
"""

import math
import warnings

import numpy as np
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ssa_lib.models import pls
from ssa_lib.models.examples import Examples
from ssa_lib.models.family import ExampleFolds, Family, Params, Space, State
from ssa_lib.models.geometry import nearest, ranked, whitener
from ssa_lib.models.regimes import Survey
from ssa_lib.models.ridge import trend_under
from ssa_lib.search.space import extremes

PLAIN = {"regimes": 1, "ranks": False, "relevance": 0.0, "whitening": 0.0, "trend": 0.0}
DEFAULT = PLAIN | {"C": 1.0, "gamma": 1.0, "epsilon": 0.1}  # scikit-learn's SVR()
PIECE = 2500  # the most rows in one solve: its time and memory grow with their square
_ITERATIONS = 20  # for each row, after which the solver stops where it is
_TOLERANCE = 5e-3  # of the solver: far below the noise in a target
_CLOSE = 1.25  # a trend takes the fewest components whose MSE is within this of best
_TINY = 1e-12


def pieces(n_rows: int, member: int, members: int) -> list[np.ndarray]:
    """One member's pieces of the rows. Between them, a team's members use every row."""
    each = math.ceil(n_rows / PIECE / members)
    numbers = member * each + np.arange(each)
    starts = numbers * n_rows // (members * each)
    return [(start + np.arange(min(n_rows, PIECE))) % n_rows for start in starts]


def _fit_expert(points: np.ndarray, y: np.ndarray, params: Params) -> State:
    """The mean of an SVR for each piece of the rows, which is one sum of kernels."""
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.svm import SVR

    gamma = params["gamma"] / max(points.var(axis=0).sum(), _TINY)
    spread = y.std() or 1.0
    own_pieces = pieces(len(y), params.get("member", 0), params.get("members", 1))
    weights = np.zeros(len(y))
    bias = 0.0
    for rows in own_pieces:
        solver = SVR(
            kernel="precomputed",
            C=params["C"],
            epsilon=params["epsilon"],
            tol=_TOLERANCE,
            max_iter=_ITERATIONS * len(rows),
        )
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            solver.fit(rbf_kernel(points[rows], gamma=gamma), y[rows] / spread)
        support = rows[solver.support_]
        weights[support] += solver.dual_coef_[0] * spread / len(own_pieces)
        bias += solver.intercept_[0] * spread / len(own_pieces)
    used = weights != 0
    return {
        "vectors": points[used],
        "weights": weights[used],
        "bias": bias,
        "gamma": gamma,
    }


def _ask_expert(expert: State, points: np.ndarray) -> np.ndarray:
    import sklearn
    from sklearn.metrics.pairwise import rbf_kernel

    if not len(points) or not len(expert["weights"]):
        return np.full(len(points), expert["bias"])
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        kernel = rbf_kernel(points, expert["vectors"], expert["gamma"])
    return expert["bias"] + kernel @ expert["weights"]


def _fit_output(params: Params, examples: Examples, output: int, seed: int) -> State:
    survey = Survey.of(examples, seed)
    rows = survey.rows[output]
    x = examples.x[rows]
    if "components" in params:
        n_components = params["components"][output]
        trend = params["trend"] * pls.path(examples, output)[:, n_components]
    else:
        trend = trend_under(params, examples, output)
    remainder = examples.y[rows, output] - pls.linear(x, trend)

    # The kernel measures distance after each input is stretched by its relevance.
    view = survey.ranks[rows] if params["ranks"] else x
    spread = np.where(np.ptp(view, axis=0), view.std(axis=0), np.inf)
    stretch = survey.relevance[output] ** params["relevance"] / spread
    matrix = stretch[:, None] * whitener(view * stretch, params["whitening"])
    points = view @ matrix

    centres = survey.centres(params["regimes"])
    regime = nearest(x, centres)
    experts = []
    for number in range(len(centres)):
        inside = regime == number
        experts.append(_fit_expert(points[inside], remainder[inside], params))
    return {
        "trend": trend,
        "quantiles": survey.quantiles if params["ranks"] else None,
        "matrix": matrix,
        "centres": centres,
        "experts": experts,
    }


def _predict_output(state: State, x: np.ndarray) -> np.ndarray:
    estimate = pls.linear(x, state["trend"])
    view = x if state["quantiles"] is None else ranked(x, state["quantiles"])
    points = view @ state["matrix"]
    regime = nearest(x, state["centres"])
    for number, expert in enumerate(state["experts"]):
        inside = regime == number
        estimate[inside] += _ask_expert(expert, points[inside])
    return estimate


class SVRFamily(Family):
    label = "regime SVR"
    space = {
        # C and epsilon are in standard deviations of what the trend leaves.
        "C": FloatDistribution(0.03, 1000, log=True),
        "gamma": FloatDistribution(0.003, 10, log=True),  # times scikit-learn's "scale"
        "epsilon": FloatDistribution(0.01, 0.5, log=True),
        "regimes": IntDistribution(1, 6, log=True),
        "ranks": CategoricalDistribution([False, True]),
        "relevance": FloatDistribution(0, 1),
        "whitening": FloatDistribution(0, 1),
        "trend": FloatDistribution(0, 1),
    }
    usual = DEFAULT
    starts = [
        # Cautious: ranks bound what a wild reading can do.
        DEFAULT | {"gamma": 0.5, "ranks": True, "relevance": 0.7},
        DEFAULT,
        # Nearly linear.
        DEFAULT | {"C": 0.03, "gamma": 0.003, "trend": 1.0},
        # For spectra.
        DEFAULT | {"C": 100.0, "gamma": 0.1, "epsilon": 0.03, "whitening": 0.6},
        # Along the valley in which good values of C and gamma usually lie.
        DEFAULT | {"C": 3.0, "gamma": 0.3},
        DEFAULT | {"C": 20.0, "gamma": 0.1},
        DEFAULT | {"C": 200.0, "gamma": 0.03},
    ]
    trial_rows = 800
    final_rows = 2 * PIECE

    def prepare(self, folds: ExampleFolds, space: Space, seed: int) -> Params:
        """Survey each fold here, so that no worker has to, and settle the trend."""
        fewest, most = min(extremes(space["regimes"])), max(extremes(space["regimes"]))
        for training, _ in folds:
            survey = Survey.of(training, seed)
            _ = survey.relevance, survey.ranks
            for regimes in range(fewest, most + 1):
                survey.centres(regimes)
        errors = pls.validation_errors(folds)
        close = errors <= _CLOSE * errors.min(axis=0)
        return {"components": close.argmax(axis=0).tolist()}  # fewer extrapolate better

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        outputs = range(examples.y.shape[1])
        fits = [_fit_output(params, examples, output, seed) for output in outputs]
        return {"outputs": fits}

    def predict(self, state: State, x: np.ndarray) -> np.ndarray:
        return np.column_stack([_predict_output(each, x) for each in state["outputs"]])

    def size(self, state: State) -> int:
        """The number of support vectors."""
        experts = [expert for each in state["outputs"] for expert in each["experts"]]
        return sum(len(expert["weights"]) for expert in experts)
