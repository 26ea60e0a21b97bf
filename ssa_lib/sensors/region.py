"""The combinations of readings that a sensor has learnt from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_LANDMARKS = 2000  # training rows: enough to outline the region, and quick to search
_PERIODS = 5  # each is measured against the others, as later rows will be against all
_USUAL_SHARE = 0.99
_MARGIN = 1.5  # a plant moves on, so later rows lie further out than earlier ones
# Of a reading's variance. Without it, rounding in a sum or a copy would look new.
_NOISE = 1e-3
_LEAST_REACH = 0.25  # standard deviations, for set points that repeat exactly


def _distances(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """From each point to the nearest landmark."""
    from sklearn.metrics import pairwise_distances_argmin_min

    return pairwise_distances_argmin_min(points, landmarks)[1]


@dataclass
class Region:
    """A row is new if it is far from every training row, by Mahalanobis distance.

    That distance magnifies a break in a correlation, and taking the nearest row finds
    the hollows of a curve and between operating modes.
    """

    mean: np.ndarray
    whitening: np.ndarray
    landmarks: np.ndarray
    reach: float

    @classmethod
    def fit(cls, readings: np.ndarray) -> Self:
        """Learn from complete rows, oldest first."""
        rng = np.random.default_rng(0)  # a stride could fall in step with the batches
        chosen = np.sort(rng.permutation(len(readings))[:_LANDMARKS])
        mean = readings.mean(axis=0)
        spread = np.where(np.ptp(readings, axis=0) > 0, readings.std(axis=0), 1)
        scaled = (readings[chosen] - mean) / spread
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        whitening = axes / np.sqrt(variances + _NOISE) / spread[:, None]
        landmarks = (readings[chosen] - mean) @ whitening
        distances = []
        for period in np.array_split(np.arange(len(landmarks)), _PERIODS):
            others = np.delete(landmarks, period, axis=0)
            distances.append(_distances(landmarks[period], others))
        usual = np.quantile(np.concatenate(distances), _USUAL_SHARE)
        reach = max(_MARGIN * float(usual), _LEAST_REACH)
        return cls(mean, whitening, landmarks, reach)

    def excludes(self, readings: np.ndarray) -> np.ndarray:
        """Which rows are complete, and lie outside the region."""
        outside = np.isfinite(readings).all(axis=1)
        if outside.any():
            points = (readings[outside] - self.mean) @ self.whitening
            outside[outside] = _distances(points, self.landmarks) > self.reach
        return outside
