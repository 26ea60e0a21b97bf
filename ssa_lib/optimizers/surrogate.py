"""The surrogate of `guided`: a small Gaussian process.

Its settings are learnt one gradient step at a time. The rates, limits and priors are
this project's own choices, not published values.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from ssa_lib.optimizers.base import Array

# A step of learning is a rate times the gradient, cut to the largest step.
_RATE = 0.05  # of the shape and the roughness
_NOISE_RATE = 0.25
_WARP_RATE = 0.1
_LARGEST_SHAPE_STEP = 0.4
_LARGEST_ROUGHNESS_STEP = 0.3
_LARGEST_NOISE_STEP = 1
_LARGEST_WARP_STEP = 0.5

# Priors pull each setting back to its usual value, since a few points say little.
_USUAL_ROUGHNESS = 0.5
_USUAL_NOISE = -6.0
_ROUGHNESS_PULL = 0.3
_NOISE_PULL = 0.025  # of the distance, each step
_STRETCH_PULL = 0.5  # on the shape's diagonal; `stiffness` pulls on the rest

# Limits on the logarithms, which keep the kernel matrix invertible.
_SHAPE_RANGE = (-6, 6)
_ROUGHNESS_RANGE = (-5, 4)
_NOISE_RANGE = (-20, 1)

# Guards against overflow, division by zero and rounding.
_LARGEST_VALUE = 1e150
_SMALLEST_SCALE = 1e-150
_SMALLEST_VARIANCE = 1e-12
_SMALLEST_UNEXPLAINED = 1e-14
_JITTER = 1e-8


class Settings(NamedTuple):
    """What a surrogate carries from fit to fit. All but `metric` are logarithms.

    Attributes:
        shape: Symmetric: how much each direction matters.
        metric: The matrix exponential of `shape`.
        roughness: The spread of the points, in length scales.
        noise: As a share of the signal's variance.
        warp: The excess over the best value, in medians, above which values are
            compressed.
    """

    shape: Array
    metric: Array
    roughness: float = 0.0
    noise: float = _USUAL_NOISE
    warp: float = 0.0


def _matern(a: Array, b: Array) -> tuple[Array, Array]:
    """The Matérn 5/2 kernel, and -6 times its derivative by the squared distance."""
    r = cdist(a, b)
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + r * r * decay / 3, slope


def _inverse_root(kernel: Array) -> Array:
    """The inverse of the lower Cholesky factor."""
    factor = dpotrf(kernel, lower=1)[0]
    return dtrtri(factor, lower=1)[0]


def _clip(number: float, low: float, high: float) -> float:
    return min(max(number, low), high)


def _excess(values: Array, warp: float) -> Array:
    """How far each sorted value lies above the best, in warped medians."""
    excess = np.maximum(np.minimum(values, _LARGEST_VALUE), -_LARGEST_VALUE)
    excess -= excess[0]
    typical = excess[len(excess) // 2] or excess[-1]  # the largest, if the median is 0
    return excess / max(typical * np.exp(warp), _SMALLEST_SCALE)


def _next_shape(shape: Array, gradient: Array, stiffness: float) -> Array:
    """The shape after a step that keeps its overall size, which is the roughness."""
    eye = np.eye(len(shape))
    step = _RATE * (gradient - eye * gradient.trace() / len(eye))
    step /= max(1, np.linalg.norm(step) / _LARGEST_SHAPE_STEP)
    pull = np.where(eye, _STRETCH_PULL, stiffness)
    return (shape + step) * (1 - _RATE * pull)


def _next_roughness(roughness: float, gradient: float) -> float:
    step = _RATE * (gradient - _ROUGHNESS_PULL * (roughness - _USUAL_ROUGHNESS))
    step = _clip(step, -_LARGEST_ROUGHNESS_STEP, _LARGEST_ROUGHNESS_STEP)
    return _clip(roughness + step, *_ROUGHNESS_RANGE)


def _next_noise(noise: float, gradient: float) -> float:
    step = _NOISE_RATE * gradient - _NOISE_PULL * (noise - _USUAL_NOISE)
    step = _clip(step, -_LARGEST_NOISE_STEP, _LARGEST_NOISE_STEP)
    return _clip(noise + step, *_NOISE_RANGE)


def _next_warp(warp: float, gradient: float) -> float:
    step = _WARP_RATE * (gradient - warp)  # its prior is a standard normal
    return warp + _clip(step, -_LARGEST_WARP_STEP, _LARGEST_WARP_STEP)


class Surrogate:
    """A Gaussian process fitted to points that are sorted best first.

    Large values are compressed, so that they do not own the fit.
    """

    def __init__(self, x: Array, values: Array, settings: Settings) -> None:
        self.settings = settings
        self.origin = x[0]
        self.excess = _excess(values, settings.warp)
        y = np.log1p(self.excess)

        z = (x - self.origin) @ settings.metric
        spread = np.sqrt(z.var(axis=0).sum()) or 1.0
        zoom = np.exp(settings.roughness) / spread
        self.metric = settings.metric * zoom
        self.z = z * zoom

        noise = np.exp(settings.noise)
        self.kernel, self.slope = _matern(self.z, self.z)
        self.kernel.flat[:: len(x) + 1] += noise  # the diagonal
        self.root = _inverse_root(self.kernel)

        # Multiplying by `root` removes the correlations, so least squares applies.
        ones = self.root.sum(axis=1)
        white = self.root @ y
        self.level = ones @ white / (ones @ ones)
        white -= self.level * ones
        self.variance = white @ white / len(x) + _SMALLEST_VARIANCE
        self.weights = white @ self.root
        self.best = (y - noise * self.weights).min()  # without its noise

    def learn(self, stiffness: float) -> Settings:
        """The settings after one bounded step up the marginal likelihood.

        Priors pull back; `stiffness` resists a rotated metric.
        """
        # Each `by_` is a gradient of the log likelihood, up to a constant factor.
        z = self.z
        old = self.settings
        residual = self.weights / self.variance
        by_kernel = np.outer(self.weights, residual) - self.root.T @ self.root
        by_distance = by_kernel * self.slope / -3
        by_metric = (z.T * by_distance.sum(axis=1)) @ z - z.T @ by_distance @ z
        by_noise = by_kernel.trace() * np.exp(old.noise)
        compressed = self.excess / (1 + self.excess)
        by_warp = residual @ compressed - (1 - compressed[1:]).sum()

        shape = _next_shape(old.shape, by_metric, stiffness)
        logs, axes = np.linalg.eigh(shape)
        return Settings(
            shape=shape,
            metric=axes * np.exp(logs.clip(*_SHAPE_RANGE)) @ axes.T,
            roughness=_next_roughness(old.roughness, by_metric.trace()),
            noise=_next_noise(old.noise, by_noise),
            warp=_next_warp(old.warp, by_warp),
        )

    def promise(self, x: Array, pending: Array) -> Array:
        """The expected improvement at each row, if pending points go as predicted."""
        n_fitted = len(self.z)
        n_pending = len(pending)
        z = (np.concatenate([pending, x]) - self.origin) @ self.metric
        known = np.concatenate([self.z, z[:n_pending]])
        k = _matern(z, known)[0]
        root = self.root
        if n_pending:
            new_rows = k[:n_pending]
            kernel = np.block([[self.kernel, new_rows[:, :n_fitted].T], [new_rows]])
            root = _inverse_root(kernel + _JITTER * np.eye(len(kernel)))

        mean = self.level + k[:, :n_fitted] @ self.weights
        unexplained = 1 - ((k @ root.T) ** 2).sum(axis=1)
        sd = np.sqrt(self.variance * np.maximum(unexplained, _SMALLEST_UNEXPLAINED))
        best = mean[:n_pending].min(initial=self.best)
        u = (best - mean) / sd
        density = np.exp(-u * u / 2) / np.sqrt(2 * np.pi)
        improvement = sd * (u * ndtr(u) + density)
        return improvement[n_pending:]
