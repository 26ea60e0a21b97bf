"""The surrogate of `guided`: a small Gaussian process whose settings are learnt one gradient step at a time."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from ssa_lib.optimizers.base import Array

_RATE = 0.05


class Settings(NamedTuple):
    """What a surrogate carries from one fit to the next. All but `metric` are logarithms."""

    shape: Array  # symmetric: how much each direction matters
    metric: Array  # the matrix exponential of `shape`
    roughness: float = 0.0  # the spread of the points, in length scales
    noise: float = -6.0  # as a share of the signal's variance
    warp: float = 0.0  # the excess over the best value, in medians, above which values are compressed


def _matern(a: Array, b: Array) -> tuple[Array, Array]:
    """The Matérn 5/2 kernel, and -6 times its derivative by the squared distance."""
    r = cdist(a, b)
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + r * r * decay / 3, slope


def _inverse_root(kernel: Array) -> Array:
    return dtrtri(dpotrf(kernel, lower=1)[0], lower=1)[0]


class Surrogate:
    """A fit to points, sorted best first, whose large values are compressed so that they do not own the fit."""

    def __init__(self, x: Array, values: Array, settings: Settings) -> None:
        self.settings, self.origin = settings, x[0]
        excess = np.maximum(np.minimum(values, 1e150), -1e150)
        excess -= excess[0]
        self.excess = excess / max(
            (excess[len(x) // 2] or excess[-1]) * np.exp(settings.warp), 1e-150
        )
        y, z = np.log1p(self.excess), (x - self.origin) @ settings.metric
        zoom = np.exp(settings.roughness) / (np.sqrt(z.var(axis=0).sum()) or 1.0)
        self.metric, self.z = settings.metric * zoom, z * zoom
        self.kernel, self.slope = _matern(self.z, self.z)
        self.kernel.flat[:: len(x) + 1] += np.exp(settings.noise)
        self.root = _inverse_root(self.kernel)
        ones, white = self.root.sum(axis=1), self.root @ y
        self.level = ones @ white / (ones @ ones)
        white -= self.level * ones
        self.variance, self.weights = white @ white / len(x) + 1e-12, white @ self.root
        self.target = (
            y - np.exp(settings.noise) * self.weights
        ).min()  # the best value, without its noise

    def learn(self, stiffness: float) -> Settings:
        """One bounded step up the marginal likelihood. Priors pull back; `stiffness` resists a rotated metric."""
        shape, _, roughness, noise, warp = self.settings
        z, eye, residual = self.z, np.eye(len(shape)), self.weights / self.variance
        by_kernel = np.outer(self.weights, residual) - self.root.T @ self.root
        pull = by_kernel * self.slope / -3
        by_metric = (z.T * pull.sum(axis=1)) @ z - z.T @ pull @ z
        compressed = self.excess / (1 + self.excess)
        by_warp = residual @ compressed - (1 - compressed[1:]).sum()

        roughness += min(
            max(_RATE * (by_metric.trace() - 0.3 * (roughness - 0.5)), -0.3), 0.3
        )
        noise += min(
            max(0.25 * by_kernel.trace() * np.exp(noise) - 0.025 * (noise + 6), -1), 1
        )
        warp += min(max(0.1 * (by_warp - warp), -0.5), 0.5)
        step = _RATE * (by_metric - eye * by_metric.trace() / len(eye))
        shape = (shape + step / max(1, np.linalg.norm(step) / 0.4)) * (
            1 - _RATE * np.where(eye, 0.5, stiffness)
        )
        logs, axes = np.linalg.eigh(shape)
        metric = axes * np.exp(logs.clip(-6, 6)) @ axes.T
        return Settings(
            shape, metric, min(max(roughness, -5), 4), min(max(noise, -20), 1), warp
        )

    def promise(self, x: Array, pending: Array) -> Array:
        """The expected improvement at each row, if the pending points turn out exactly as predicted."""
        n, z, root = (
            len(self.z),
            (np.concatenate([pending, x]) - self.origin) @ self.metric,
            self.root,
        )
        known = np.concatenate([self.z, z[: len(pending)]])
        k = _matern(z, known)[0]
        if len(pending):
            kernel = np.block(
                [[self.kernel, k[: len(pending), :n].T], [k[: len(pending)]]]
            )
            root = _inverse_root(kernel + 1e-8 * np.eye(len(kernel)))
        mean = self.level + k[:, :n] @ self.weights
        sd = np.sqrt(
            self.variance * np.maximum(1 - ((k @ root.T) ** 2).sum(axis=1), 1e-14)
        )
        u = (mean[: len(pending)].min(initial=self.target) - mean) / sd
        return (sd * (u * ndtr(u) + np.exp(-u * u / 2) / np.sqrt(2 * np.pi)))[
            len(pending) :
        ]
