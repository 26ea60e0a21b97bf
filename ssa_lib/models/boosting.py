"""Gradient boosting: many small trees, each fitted to what the others get wrong.

scikit-learn grows the trees. We keep them as plain arrays, which no upgrade can spoil.
"""

from typing import Any

import numpy as np
from optuna.distributions import IntDistribution

from ssa_lib.models.examples import Examples
from ssa_lib.models.family import Family, Params, State
from ssa_lib.models.pls import linear
from ssa_lib.models.ridge import trend_under
from ssa_lib.threads import one_thread

_SHRINKAGE = 0.1  # the share of each tree's estimate that is kept
_MOST_LEAVES = 31
_SMALLEST_LEAF = 20  # rows, or ...
_LEAF_SHARE = 0.005  # ... this share of them
_COLUMNS_TRIED = 0.3  # at each split: faster, and the trees differ more
_BINS = 63
_MOST_OTHERS = 32  # columns, beside those that are always read
_LOSSES = {"mse": "squared_error", "mae": "absolute_error"}
_ROWS_AT_ONCE = 512  # more no longer fit the processor's cache


def as_arrays(fitted: Any) -> State:
    """All trees' nodes end to end. A leaf's children are the leaf itself."""
    trees = [tree.nodes for (tree,) in fitted._predictors]
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    nodes = np.concatenate(trees)
    children = np.column_stack([nodes["left"], nodes["right"]])
    children = children + np.repeat(roots, sizes)[:, None]
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    return {
        "start": fitted._baseline_prediction.item(),
        "depth": int(nodes["depth"].max()),
        "roots": roots,
        "children": children,
        "columns": nodes["feature_idx"].astype(int),
        "thresholds": nodes["num_threshold"].copy(),
        "values": nodes["value"].copy(),
    }


def descend(trees: State, x: np.ndarray) -> np.ndarray:
    """Each row's estimate: the sum of the leaves that it reaches."""
    row_starts = np.arange(len(x))[:, None] * x.shape[1]
    nodes = np.tile(trees["roots"], (len(x), 1))
    for _ in range(trees["depth"]):
        asked = x.take(row_starts + trees["columns"].take(nodes))
        goes_right = asked > trees["thresholds"].take(nodes)
        nodes = trees["children"].take(2 * nodes + goes_right)
    return trees["start"] + trees["values"].take(nodes).sum(axis=1)


def promising(x: np.ndarray, y: np.ndarray, n_first: int) -> np.ndarray:
    """The first columns, and those others that, alone or squared, follow `y` best.

    The trees' time grows with the columns, and a long memory has hundreds.
    """
    from sklearn.feature_selection import r_regression

    others = x[:, n_first:]
    if others.shape[1] <= _MOST_OTHERS:
        return np.arange(x.shape[1])
    explained = r_regression(others, y) ** 2 + r_regression(others**2, y) ** 2
    best = np.argsort(-explained, kind="stable")[:_MOST_OTHERS]
    return np.append(np.arange(n_first), n_first + best)


class BoostingFamily(Family):
    label = "boosting"
    space = {
        "trees": IntDistribution(10, 100, log=True),
        "depth": IntDistribution(2, 8),
    }
    usual = {"trees": 50, "depth": 6}
    trust = 2.0

    def regressor(self, params: Params, examples: Examples, seed: int) -> Any:
        """scikit-learn's model with these parameters, not yet fitted."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        return HistGradientBoostingRegressor(
            loss=_LOSSES[examples.loss.name],
            learning_rate=_SHRINKAGE,
            max_iter=params["trees"],
            max_depth=params["depth"],
            max_leaf_nodes=_MOST_LEAVES,
            min_samples_leaf=max(_SMALLEST_LEAF, int(_LEAF_SHARE * len(examples.y))),
            max_features=_COLUMNS_TRIED,
            max_bins=params.get("bins", _BINS),
            early_stopping=False,
            random_state=seed,
        )

    def fit(self, params: Params, examples: Examples, seed: int) -> State:
        outputs = []
        for output in range(examples.y.shape[1]):
            regressor = self.regressor(params, examples, seed)
            x, y = examples.measured(output)
            trend = trend_under(params, examples, output)
            remainder = y - linear(x, trend)
            n_first = params.get("always_read") or x.shape[1]
            columns = promising(x, remainder, n_first)
            with one_thread():  # the import above may have brought threads of its own
                regressor.fit(x[:, columns], remainder)
            trees = as_arrays(regressor)
            trees["columns"] = columns[trees["columns"]]
            outputs.append(trees | {"trend": trend})
        return {"outputs": outputs}

    def predict(self, state: State, x: np.ndarray) -> np.ndarray:
        batches = np.split(x, range(_ROWS_AT_ONCE, len(x), _ROWS_AT_ONCE))
        columns = []
        for trees in state["outputs"]:
            column = np.concatenate([descend(trees, each) for each in batches])
            if "trend" in trees:  # format 3 had none
                column += linear(x, trees["trend"])
            columns.append(column)
        return np.column_stack(columns)

    def size(self, state: State) -> int:
        """The number of nodes."""
        return sum(len(trees["values"]) for trees in state["outputs"])
