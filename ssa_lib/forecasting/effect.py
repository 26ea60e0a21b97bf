"""What the inputs known in advance do to the target, at the time they apply.

The effect is taken out of the series before it is forecast, and put back afterwards.
So last week's holiday is not repeated this week, and heat and cold can both raise a
load.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ssa_lib.forecasting.cycles import waves
from ssa_lib.tables.sound import TIMES_SEEN, sound_range

_MOST_BENDS = 12  # in one input's response
_ROWS_FOR_A_BEND = 200
_MOST_TERMS = 200  # over all inputs
_FLAG_VALUES = 3  # lowered, raised, and the mean that fills a gap
_FLAG_HARMONICS = 3  # of the day: enough for two rush hours
_FEW_TIMES = 10  # after more, the usual errors outweigh the doubt of a flag's effect
_HOURS = 24
_MOST_ROWS = 30_000  # the latest
_PENALTIES = np.logspace(-3, 5, 17)
_ROUNDS = 3  # of estimating how much of an error carries over


@dataclass
class KnownEffect:
    """A sum of one broken line for each input. All values are scaled.

    The effect of a flag that has been raised at all hours follows the time of day: a
    holiday takes away the rush hours.
    """

    columns: np.ndarray  # for each bend, its input
    bends: np.ndarray  # and where it lies
    weights: np.ndarray
    span: float = 0.0  # between the largest and the smallest effect seen
    flags: list[int] = field(default_factory=list)  # their places among the inputs
    lowered: list[float] = field(default_factory=list)  # and their lowest values
    # For each flag that is seldom raised: its place, usual value and times raised.
    rare: list[tuple[int, float, int]] = field(default_factory=list)
    seen: np.ndarray | None = None  # each input's lowest and highest value
    level: float | None = None  # of the target without it, while it was large

    @classmethod
    def fit(
        cls,
        known: np.ndarray,
        day: np.ndarray | None,
        calendar: np.ndarray,
        target: np.ndarray,
        period: int,
    ) -> Self:
        """Regress the target on the inputs, beside a `calendar` that may mimic them.

        `day` is the share of the day gone by, if a day has several rows.

        A series drifts, and any two things that drift seem related. So we regress what
        is new in each row: what the last row, and the last period, do not carry over.
        This is the method of Cochrane and Orcutt.
        """
        from sklearn.linear_model import RidgeCV

        known, calendar, target = (
            each[-_MOST_ROWS:] for each in (known, calendar, target)
        )
        effect = cls(*_bends(known), weights=np.empty(0), rare=_rare_flags(known))
        effect.seen = np.array([known.min(axis=0), known.max(axis=0)])
        if day is not None:
            day = day[-_MOST_ROWS:]
            effect.flags = _flags_at_all_hours(known, day)
            effect.lowered = known[:, effect.flags].min(axis=0).tolist()
        data = np.column_stack([target, effect.terms(known, day)])
        calendar = np.column_stack([calendar, np.ones(len(target))])
        lags = np.unique([0, 1, period, period + 1])
        rows = np.arange(lags[-1], len(target))[:, None] - lags
        rows = rows[np.isfinite(target[rows]).all(axis=1)]
        measured = np.isfinite(target)

        carry_over = np.eye(len(lags) - 1)[0]  # at first, all of the last row's error
        for _ in range(_ROUNDS):
            new = _unexplained(
                _news(data, rows, carry_over), _news(calendar, rows, carry_over)
            )
            effect.weights = RidgeCV(_PENALTIES).fit(new[:, 1:], new[:, 0]).coef_
            errors = target - effect(known, day)
            errors[measured] = _unexplained(errors[measured], calendar[measured])
            carry_over, *_ = np.linalg.lstsq(errors[rows[:, 1:]], errors[rows[:, 0]])
        moves = effect(known, day)
        effect.span = float(np.ptp(moves))
        moves = (moves - moves.mean())[measured]
        if moves.any():
            effect.level = float(np.average(target[measured] - moves, weights=moves**2))
        return effect

    def terms(self, known: np.ndarray, day: np.ndarray | None) -> np.ndarray:
        """Each input, how far it lies above each bend, and each raised flag's waves."""
        terms = [known, np.maximum(known[:, self.columns] - self.bends, 0)]
        if day is not None:
            hours = waves(day, _FLAG_HARMONICS)
            raised = known[:, self.flags] - self.lowered
            terms += [flag[:, None] * hours for flag in raised.T]
        return np.hstack(terms)

    def __call__(self, known: np.ndarray, day: np.ndarray | None) -> np.ndarray:
        return self.terms(known, day) @ self.weights

    def doubt(self, known: np.ndarray, day: np.ndarray | None) -> np.ndarray:
        """How far the effect may be off.

        A line may bend beyond the values seen, and one holiday says little of the next.
        """

        def move_to(other: np.ndarray) -> np.ndarray:
            moves = np.zeros(len(known))
            rows = (other != known).any(axis=1)
            hours = None if day is None else day[rows]
            moves[rows] = np.abs(self(other[rows], hours) - self(known[rows], hours))
            return moves

        doubt = move_to(known if self.seen is None else known.clip(*self.seen))
        for place, usual, n_times in self.rare:
            without = known.copy()
            without[:, place] = usual
            doubt += move_to(without) / (n_times + 1)
        return doubt


def _flags(known: np.ndarray) -> list[int]:
    """The places of the flags."""
    counts = np.array([len(np.unique(values)) for values in known.T])
    return np.flatnonzero(counts <= _FLAG_VALUES).tolist()


def _flags_at_all_hours(known: np.ndarray, day: np.ndarray) -> list[int]:
    """Of very many, the first ones. Waves would be wild at an hour never seen."""
    hours = np.floor(_HOURS * day)
    flags = []
    for place in _flags(known):
        raised = known[:, place] > known[:, place].min()
        if set(hours[raised]) == set(hours):
            flags.append(place)
    return flags[: _MOST_TERMS // (2 * _FLAG_HARMONICS)]


def _rare_flags(known: np.ndarray) -> list[tuple[int, float, int]]:
    rare = []
    for place in _flags(known):
        usual = float(np.quantile(known[:, place], 0.5, method="lower"))
        unusual = known[:, place] != usual
        n_times = int(np.sum(np.diff(unusual, prepend=False) & unusual))
        if 0 < n_times <= _FEW_TIMES:
            rare.append((place, usual, n_times))
    return rare


def _before_wild_values(values: np.ndarray) -> list[float]:
    """A lone price of 0 gets a piece of its own, or it would tilt the whole line."""
    low, high = sound_range(pd.DataFrame(values), TIMES_SEEN)[:, 0]
    tame = values[(low <= values) & (values <= high)]
    return [tame.min(), tame.max()] if low < high else []


def _bends(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bends at even quantiles of each input. A flag gets none."""
    n_rows, n_inputs = known.shape
    count = min(_MOST_BENDS, n_rows // _ROWS_FOR_A_BEND + 1, _MOST_TERMS // n_inputs)
    levels = np.linspace(0, 1, count + 2)[1:-1]
    columns = []
    bends = []
    for place, values in enumerate(known.T):
        quantiles = np.quantile(values, levels, method="lower")
        for bend in np.unique([*quantiles, *_before_wild_values(values)]):
            if values.min() < bend < values.max():
                columns.append(place)
                bends.append(bend)
    return np.array(columns, int), np.array(bends, float)


def _news(values: np.ndarray, rows: np.ndarray, carry_over: np.ndarray) -> np.ndarray:
    """The values in the first of each line of `rows`, less what the others bring."""
    news = values[rows[:, 0]]
    for earlier, share in zip(rows[:, 1:].T, carry_over, strict=True):
        news -= share * values[earlier]
    return news


def _unexplained(values: np.ndarray, by: np.ndarray) -> np.ndarray:
    """What is left of `values` after a regression on the columns of `by`."""
    weights, *_ = np.linalg.lstsq(by, values)
    return values - by @ weights
