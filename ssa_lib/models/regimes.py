"""What the SVR learns about its training rows once, before any candidate is tried."""

import warnings
from functools import cached_property
from typing import Self

import numpy as np

from ssa_lib.models.examples import Examples
from ssa_lib.models.geometry import measured_rows, nearest, ranked

SMALLEST_REGIME = 15  # rows: an SVR cannot learn from fewer
_KMEANS_STARTS = 3
_QUANTILES = 51
_FOREST = {"n_estimators": 30, "max_features": 0.5, "min_samples_leaf": 3}
_FOREST_ROWS = 2000
_LEAST_RELEVANCE = 1e-4  # so that no input vanishes altogether


class Survey:
    """The ranks, the inputs' relevance and the regimes of some examples."""

    def __init__(self, examples: Examples, seed: int) -> None:
        self.x = examples.x
        self.y = examples.y
        self.seed = seed
        self.rows = measured_rows(examples.y)  # for each output
        self._centres: dict[int, np.ndarray] = {}

    @classmethod
    def of(cls, examples: Examples, seed: int) -> Self:
        """The survey of these examples, made only once."""
        key = ("survey", seed)
        if key not in examples.memo:
            examples.memo[key] = cls(examples, seed)
        return examples.memo[key]

    @cached_property
    def quantiles(self) -> np.ndarray:
        return np.quantile(self.x, np.linspace(0, 1, _QUANTILES), axis=0)

    @cached_property
    def ranks(self) -> np.ndarray:
        return ranked(self.x, self.quantiles)

    @cached_property
    def relevance(self) -> list[np.ndarray]:
        """For each output, how much use a small forest makes of each input."""
        from sklearn.ensemble import ExtraTreesRegressor

        importances = []
        for output, rows in enumerate(self.rows):
            some = rows[:_FOREST_ROWS]
            forest = ExtraTreesRegressor(**_FOREST, random_state=self.seed)
            forest.fit(self.x[some], self.y[some, output])
            importances.append(forest.feature_importances_ + _LEAST_RELEVANCE)
        return importances

    def centres(self, regimes: int) -> np.ndarray:
        """K-Means++ centres. One with too few rows is dropped, and others take them."""
        if regimes not in self._centres:
            self._centres[regimes] = self._without_small(self._cluster(regimes))
        return self._centres[regimes]

    def _cluster(self, regimes: int) -> np.ndarray:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        if regimes == 1:
            return self.x.mean(axis=0, keepdims=True)
        n_clusters = min(regimes, len(self.x))
        kmeans = KMeans(n_clusters, n_init=_KMEANS_STARTS, random_state=self.seed)
        # It warns when there are fewer distinct rows than clusters.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return kmeans.fit(self.x).cluster_centers_

    def _without_small(self, centres: np.ndarray) -> np.ndarray:
        while len(centres) > 1:
            regime = nearest(self.x, centres)
            counts = [
                np.bincount(regime[rows], minlength=len(centres)) for rows in self.rows
            ]
            sizes = np.min(counts, axis=0)
            if sizes.min() >= SMALLEST_REGIME:
                break
            centres = np.delete(centres, sizes.argmin(), axis=0)
        return centres
