"""Ways to measure the distance between rows of inputs."""

import numpy as np

_GOLDEN_RATIO = 0.6180339887498949
_WHITENED_DECADES = 3.5  # full whitening reaches directions this much smaller
_ROUNDING = 1e-9


def ranked(x: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Each value's place among the `quantiles` of its column, from 0 to 1.

    Tied values take their middle place. scikit-learn's `QuantileTransformer` sends
    ties at either end to 0 or 1, far from their neighbours: a feed that is often off
    would seem a long way from a small feed.
    """
    levels = np.linspace(0, 1, len(quantiles))
    columns = []
    for values, knots in zip(x.T, quantiles.T, strict=True):
        highest = np.interp(values, knots, levels)
        lowest = np.interp(-values, -knots[::-1], levels[::-1])
        columns.append((highest + lowest) / 2)
    return np.transpose(columns)


def whitener(points: np.ndarray, whitening: float) -> np.ndarray:
    """A matrix that evens out the directions of `points`, more as `whitening` nears 1.

    The result has a total variance of 1, so that a kernel's width means the same for
    any number of inputs.
    """
    matrix = np.eye(points.shape[1])
    if whitening:
        centred = points - points.mean(axis=0)
        _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
        relative_sizes = sizes / (sizes[0] or 1)
        smallest = 10 ** (-_WHITENED_DECADES * whitening)
        matrix = directions.T / np.maximum(relative_sizes, smallest)
        matrix[:, relative_sizes < _ROUNDING] = 0  # no row has ever moved that way
    total_variance = (points @ matrix).var(axis=0).sum()
    return matrix / (np.sqrt(total_variance) or 1)


def nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The number of each row's nearest centre."""
    # The squared distance, less the row's own squared length, which is common to all.
    distances = (centres**2).sum(axis=1) - 2 * x @ centres.T
    return np.argmin(distances, axis=1)


def evenly(rows: np.ndarray) -> np.ndarray:
    """`rows` in an order in which any run covers the whole, and follows no period."""
    return rows[np.argsort(np.arange(len(rows)) * _GOLDEN_RATIO % 1)]


def measured_rows(y: np.ndarray) -> list[np.ndarray]:
    """For each column of `y`, the rows that have a value, ordered `evenly`."""
    return [evenly(np.flatnonzero(measured)) for measured in np.isfinite(y).T]
