"""One set of training rows, and all that is learnt from them before any candidate is tried."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

from ssa_lib.sensors.splits import spread, thin

Model = dict[
    str, Any
]  # plain arrays and numbers, so that a saved model outlives any library version
MOST_COMPONENTS = 25
_SMALLEST_REGIME = 15


def ranked(z: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Each value's place among the training values of its column, from 0 to 1. Ties take their middle."""
    levels = np.linspace(0, 1, len(quantiles))
    pairs = zip(z.T, quantiles.T, strict=True)
    return (
        np.transpose(
            [
                np.interp(v, q, levels) + np.interp(-v, -q[::-1], levels[::-1])
                for v, q in pairs
            ]
        )
        / 2
    )


def whitener(points: np.ndarray, whitening: float) -> np.ndarray:
    """A matrix that evens out the directions of `points`, down to 10^(-7·whitening) of the largest variance.

    The result has a total variance of 1, so a kernel width means the same for any number of inputs.
    """
    matrix = np.eye(points.shape[1])
    if whitening:
        _, sizes, directions = np.linalg.svd(
            points - points.mean(axis=0), full_matrices=False
        )
        matrix = directions.T / np.maximum(
            sizes / (sizes[0] or 1), 10 ** (-3.5 * whitening)
        )
    return matrix / (np.sqrt((points @ matrix).var(axis=0).sum()) or 1)


def nearest(z: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The number of each row's nearest centre."""
    return np.argmin((centres**2).sum(axis=1) - 2 * z @ centres.T, axis=1)


class Training:
    """Standardised inputs `z` and targets `u`, thinned to `most` values a target. A missing target is NaN."""

    def __init__(self, x: np.ndarray, y: np.ndarray, most: int, seed: int) -> None:
        inputs, targets, kept = (
            StandardScaler().fit(x),
            StandardScaler().fit(y),
            thin(y, most),
        )
        self.scales = {
            "x": (inputs.mean_, inputs.scale_),
            "y": (targets.mean_, targets.scale_),
        }
        self.z, self.u, self.seed = (
            inputs.transform(x[kept]),
            targets.transform(y[kept]),
            seed,
        )
        self.known = [spread(np.flatnonzero(known)) for known in np.isfinite(self.u).T]
        self._centres: dict[int, np.ndarray] = {}

    @cached_property
    def quantiles(self) -> np.ndarray:
        """The knots of `ranked`."""
        return np.quantile(self.z, np.linspace(0, 1, 51), axis=0)

    @cached_property
    def ranks(self) -> np.ndarray:
        """The inputs, `ranked`."""
        return ranked(self.z, self.quantiles)

    @cached_property
    def relevance(self) -> list[np.ndarray]:
        """For each target, how much use a small forest makes of each input."""
        forest = ExtraTreesRegressor(
            30, max_features=0.5, min_samples_leaf=3, random_state=self.seed
        )
        pairs = (
            (self.z[rows[:2000]], u[rows[:2000]])
            for rows, u in zip(self.known, self.u.T, strict=True)
        )
        return [forest.fit(z, u).feature_importances_ + 1e-4 for z, u in pairs]

    @cached_property
    def pls(self) -> list[np.ndarray]:
        """For each target, PLS coefficients with a column for 0, 1, 2, ... components. The last row is the offset."""
        paths = []
        for rows, target in zip(self.known, self.u.T, strict=True):
            z, u, path = (
                self.z[rows],
                target[rows],
                np.zeros((self.z.shape[1], MOST_COMPONENTS + 1)),
            )
            if (
                n := min(
                    MOST_COMPONENTS,
                    np.linalg.matrix_rank(z - z.mean(axis=0), rtol=1e-8),
                )
            ) and np.ptp(u):
                with warnings.catch_warnings(
                    action="ignore"
                ):  # an exact fit leaves nothing for later components
                    fitted = PLSRegression(n, scale=False).fit(z, u)
                path[:, 1 : n + 1] = fitted.x_rotations_ * fitted.y_loadings_
            path = path.cumsum(axis=1)
            paths.append(np.vstack([path, u.mean() - z.mean(axis=0) @ path]))
        return paths

    def centres(self, regimes: int) -> np.ndarray:
        """K-Means++ centres. One with too few rows to train on is dropped, and its rows go to the others."""
        if regimes not in self._centres:
            with warnings.catch_warnings(
                action="ignore", category=ConvergenceWarning
            ):  # fewer distinct rows
                clusters = KMeans(
                    min(regimes, len(self.z)), n_init=3, random_state=self.seed
                ).fit(self.z)
            centres = clusters.cluster_centers_
            while len(centres) > 1:
                regime = nearest(self.z, centres)
                sizes = np.min(
                    [
                        np.bincount(regime[rows], minlength=len(centres))
                        for rows in self.known
                    ],
                    axis=0,
                )
                if sizes.min() >= _SMALLEST_REGIME:
                    break
                centres = np.delete(centres, sizes.argmin(), axis=0)
            self._centres[regimes] = centres
        return self._centres[regimes]


def standardised(scales: Model, x: np.ndarray) -> np.ndarray:
    """Inputs on the scale of the training rows."""
    return (x - scales["x"][0]) / scales["x"][1]


def in_units(scales: Model, u: np.ndarray) -> np.ndarray:
    """Standardised targets back in the data's units."""
    return u * scales["y"][1] + scales["y"][0]


def linear(z: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """A linear model whose last coefficient is its offset."""
    return z @ coefficients[:-1] + coefficients[-1]
