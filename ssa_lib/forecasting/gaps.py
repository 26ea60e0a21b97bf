"""What stands in for the target during a gap. Only earlier rows are used."""

import numpy as np
import pandas as pd

_MOST_RESETS = 0.02  # of a meter's moves go the other way
_FEWEST_MOVES = 20  # fewer may all go one way by chance
_PERIODS_RECALLED = 3  # so that their median passes over a reset


def accumulates(series: pd.Series) -> bool:
    """Whether the series hardly ever turns back, like a meter's reading."""
    changes = series.diff()
    fewer, more = sorted([(changes < 0).sum(), (changes > 0).sum()])
    return bool(more >= _FEWEST_MOVES and fewer <= _MOST_RESETS * more)


def repeated(series: pd.Series, period: int) -> pd.Series:
    """A gap takes the values of the last period."""
    phase = np.arange(len(series)) % period
    return series.groupby(phase).ffill().ffill()


def continued(series: pd.Series, period: int) -> pd.Series:
    """A gap goes on from the last reading by the changes of the last periods."""
    changes = series.diff()
    earlier = [changes.shift(ago * period) for ago in range(1, _PERIODS_RECALLED + 1)]
    usual = repeated(pd.concat(earlier, axis="columns").median(axis="columns"), period)
    run = usual.fillna(0).cumsum()
    return series.fillna((series - run).ffill() + run)
