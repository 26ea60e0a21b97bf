"""What laboratory results teach a sensor in use: its bias, and its interval.

Several running means of the residuals compete, from one that never moves to one that
jumps to each result. Those that have lately been right count most in the bias.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ssa_lib.models.geometry import evenly

_GAINS = np.array([0, 0.03, 0.1, 0.3, 1])  # the share of a surprise that a mean takes
_FADING = 0.99  # with each result, of what earlier ones say about a gain
_SHARPNESS = 0.3  # how fast the evidence picks a gain; 0.5 would trust every result
_MISSES_REMEMBERED = 4  # so a 90% interval comes from the last 39 errors
_WILD = 4  # half-widths: a result that is further off may be mistyped
_TINY = 1e-100


class Result(NamedTuple):
    """A laboratory value. Its moments are as in `Run`."""

    known: float  # the moment from which it may be used
    sampled: float
    batch: str
    value: float
    estimate: float  # of the model alone


class Belief(NamedTuple):
    """What is believed after some results."""

    means: np.ndarray  # (over all batches or within the last result's, gain)
    squares: np.ndarray  # of each mean's errors, summed as they fade
    n_results: float  # likewise
    errors: list[float]  # the sizes of the latest


def first_errors(parts: list[np.ndarray], coverage: float) -> list[float]:
    """Sizes that stand for the errors in the worst of these parts of the table."""
    count = round(_MISSES_REMEMBERED / (1 - coverage)) - 1
    levels = evenly(np.arange(1, count + 1)) / (count + 1)
    sizes = [np.nanquantile(np.abs(each), levels, method="weibull") for each in parts]
    return np.max(sizes, axis=0).tolist()


class Drift:
    """One target's results, in the order in which they became known."""

    def __init__(self, errors: list[float], coverage: float, last: float) -> None:
        self.first_errors = errors
        self.coverage = coverage
        self.last_fitted = last  # a logger may still hold this value
        self._start()

    def as_plain(self) -> dict[str, Any]:
        """In a form that can be saved. The beliefs follow from the results."""
        results = pd.DataFrame(self.results, columns=list(Result._fields))
        return {
            "errors": self.first_errors,
            "coverage": self.coverage,
            "last": self.last_fitted,
            "results": results,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """The reverse of `as_plain`."""
        self = cls(plain["errors"], plain["coverage"], plain["last"])
        for line in plain["results"].itertuples(index=False):
            self._learn(Result(*line))
        return self

    def _start(self) -> None:
        self.results: list[Result] = []
        self._by_batch: dict[str, list[int]] = defaultdict(list)
        zeros = np.zeros((2, len(_GAINS)))
        usual = np.mean(np.square(self.first_errors)) + _TINY
        self._beliefs = [Belief(zeros, zeros + usual, 0, self.first_errors)]

    def at(self, moment: float, batch: str) -> tuple[float, float]:
        """The bias and the interval's half-width, from the results known by then."""
        count = bisect_right(self.results, moment, key=lambda result: result.known)
        belief = self._beliefs[count]
        ratios = belief.squares / belief.squares.min()
        weights = ratios ** (-_SHARPNESS * belief.n_results)
        bias = np.average(self._means(count, batch), weights=weights)
        rank = math.ceil(round(self.coverage * (len(belief.errors) + 1), 6))
        return float(bias), sorted(belief.errors)[min(rank, len(belief.errors)) - 1]

    def _means(self, count: int, batch: str) -> np.ndarray:
        """The running means after `count` results. Half start anew with each batch."""
        own = self._by_batch.get(batch, [])
        n_own = bisect_left(own, count)
        overall = self._beliefs[count].means[0]
        within = self._beliefs[own[n_own - 1] + 1 if n_own else 0].means[1]
        return np.array([overall, within])

    def add(self, results: list[Result]) -> None:
        """A value that repeats the one sampled before it is held, and counts once.

        Another value for the same row is a correction. One whose `estimate` is NaN does
        not count at all.
        """
        by_row = {(each.batch, each.sampled): each for each in self.results}
        for result in results:
            row = (result.batch, result.sampled)
            if row not in by_row or by_row[row].value != result.value:
                by_row[row] = result
        every = sorted(by_row.values(), key=lambda result: result.sampled)
        latest = {"": self.last_fitted}  # by batch
        distinct = []
        for result in every:
            is_held = result.value == latest.get(result.batch)
            if not is_held and math.isfinite(result.estimate):
                distinct.append(result)
            latest[result.batch] = result.value
        distinct.sort()
        if distinct[: len(self.results)] != self.results:
            self._start()
        for result in distinct[len(self.results) :]:
            self._learn(result)

    def _learn(self, result: Result) -> None:
        """The errors are those of the estimate that was issued for the sample's row."""
        before = self._beliefs[-1]
        residual = result.value - result.estimate
        issued_bias, _ = self.at(result.sampled, result.batch)
        errors = [*before.errors[1:], abs(residual - issued_bias)]

        bias, half_width = self.at(result.known, result.batch)
        furthest = _WILD * half_width
        residual = bias + np.clip(residual - bias, -furthest, furthest)
        count = bisect_right(self.results, result.sampled, key=lambda each: each.known)
        misses = residual - self._means(count, result.batch)
        squares = _FADING * before.squares + misses**2 + _TINY

        means = self._means(len(self.results), result.batch)
        means = means + _GAINS * (residual - means)
        n_results = _FADING * before.n_results + 1
        self._by_batch[result.batch].append(len(self.results))
        self.results.append(result)
        self._beliefs.append(Belief(means, squares, n_results, errors))

    def along(self, moments: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """`at` for many rows, shaped (bias or half-width, row)."""
        if not self.results:
            return np.repeat(np.transpose([self.at(0, "")]), len(moments), axis=1)
        known = np.array([-np.inf, *(result.known for result in self.results)])
        since = known[np.searchsorted(known, moments, side="right") - 1]
        keys = list(zip(since.tolist(), batches, strict=True))
        answers = {key: self.at(*key) for key in set(keys)}
        return np.reshape([answers[key] for key in keys], (-1, 2)).T
