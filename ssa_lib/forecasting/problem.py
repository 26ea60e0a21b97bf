"""A table, checked and split for forecasting. Whatever is wrong with the input is found here, before any training."""

from typing import Any

import numpy as np
import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting.diagnostics import (
    LONGEST_WINDOW,
    SHORTEST_WINDOW,
    leaking_inputs,
    window_range,
)
from ssa_lib.forecasting.features import Features
from ssa_lib.forecasting.settings import Settings
from ssa_lib.forecasting.windows import ahead, split_rows
from ssa_lib.search.space import extremes
from ssa_lib.tables import Grid, find_column, target_column
from ssa_lib.tables.times import index_by_time

_FEWEST_ORIGINS = {"training": 15, "validation": 4, "test": 4}


def as_table(frame: Any) -> pd.DataFrame:
    """A DataFrame with its time as the index, even if the time came as a column or as text."""
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise InputError(
            f"A {type(frame).__name__} is not a table: give a DataFrame, such as read_table(file)."
        )
    frame = pd.DataFrame(frame)
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        return frame
    if times := [name for name, kind in frame.dtypes.items() if kind.kind == "M"]:
        return frame.set_index(times[0])
    text = frame.select_dtypes(["object", "string"])
    if frame.index.dtype.kind == "O" and frame.index.nlevels == 1:
        text.insert(0, "index of the table", frame.index)
    if text.empty:
        return frame
    dated = index_by_time(
        text.astype(str).rename(columns=str).reset_index(drop=True), None, None, []
    )
    return (
        frame.set_axis(dated.index.rename("time"))
        if isinstance(dated.index, pd.DatetimeIndex)
        else frame
    )


def with_future(
    rows: pd.DataFrame, grid: Grid, target: Any, horizon: int
) -> pd.DataFrame:
    """Rows on the grid up to the target's last reading, and then exactly `horizon` more."""
    read = np.flatnonzero(rows[target].notna())
    if not len(read):
        raise InputError(
            f"The target {target!r} is empty: a forecast starts from its last reading, so give some."
        )
    index = rows.index[: read[-1] + 1]
    return rows.reindex(index.append(grid.after(index[-1], horizon)))


def _names(frame: pd.DataFrame, names: Any) -> list[Any]:
    return list(
        dict.fromkeys(
            find_column(frame, name)
            for name in ([names] if isinstance(names, str) else names)
        )
    )


class Problem:
    """One series with its features, search space and origins.

    Every candidate is fitted and scored on the same origins, those with room for the longest window.
    A forecast belongs to a part only if all its targets lie in that part.
    """

    def __init__(self, frame: pd.DataFrame, settings: Settings) -> None:
        settings.validate()
        self.settings, self.horizon = settings, settings.horizon
        self.rows, target, known, grid = self._select(as_table(frame))
        self.parts = split_rows(len(self.rows) - self.horizon, settings.split)
        training = self.rows.iloc[: self.parts["training"].stop]
        if len(training) < 30 + self.horizon:
            raise self._too_few("training")
        if not training[target].std() > 0:
            raise InputError(
                f"The target {target!r} never varies in the training part: drop the rows before it does."
            )

        scaling = settings.scaling or (
            "minmax" if settings.recipe == "plain" else "zscore"
        )
        self.features = Features.fit(
            training,
            grid,
            target,
            known,
            scaling,
            settings.collinear,
            settings.repair_outliers,
        )
        self.readings = self.features.transform(self.rows, self.horizon)
        self.training = training

        unbroken = self.readings.unbroken[: len(training)]
        room = max(2, min(len(training) // 4, int(np.median(unbroken[unbroken > 0]))))
        low, high = (
            (SHORTEST_WINDOW, LONGEST_WINDOW)
            if settings.recipe == "plain"
            else window_range(training[target])
        )
        self.space = settings.search_space(
            (low if low < room else max(2, room // 2), min(high, room))
        )
        self.longest_window = max(extremes(self.space["window"]))
        self.origins = {
            part: self.origins_in(rows.start, rows.stop)
            for part, rows in self.parts.items()
        }
        for part, origins in self.origins.items():
            scored = np.isfinite(
                ahead(self.readings.actual, origins, self.horizon)
            ).sum(axis=0)
            if scored.min() < _FEWEST_ORIGINS[part]:
                raise self._too_few(part)

    def _select(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Any, list[Any], Grid]:
        series = target_column(frame, self.settings.target)
        known = _names(frame, self.settings.known or ())
        if series.name in known:
            raise InputError(
                f"known names the target {series.name!r}: its future is what we forecast, so remove it."
            )
        inputs = _names(
            frame,
            frame.columns if self.settings.inputs is None else self.settings.inputs,
        )
        frame = frame[list(dict.fromkeys([series.name, *inputs, *known]))].copy()
        frame[series.name] = series.to_numpy()
        grid = Grid.of(frame)
        rows = grid.align(frame)
        rows = rows.iloc[rows[series.name].notna().argmax() :]
        if self.horizon >= len(rows):
            raise InputError(
                f"horizon={self.horizon} is longer than the {len(rows)} rows of data: shorten it."
            )
        return (
            with_future(rows, grid, series.name, self.horizon),
            series.name,
            known,
            grid,
        )

    def _too_few(self, part: str) -> InputError:
        n_rows, shares = len(self.rows) - self.horizon, self.settings.split
        needed = (
            int(
                max(
                    (40 + self.horizon) / shares[0],
                    (self.horizon + 4) / min(shares[1:]),
                )
            )
            + 1
        )
        remedy = (
            f"give at least {needed} rows"
            if n_rows < needed
            else "close the gaps, shorten the window"
        )
        return InputError(
            f"{n_rows} rows leave too few complete examples in the {part} part at horizon {self.horizon}: "
            f"{remedy}, or shorten the horizon."
        )

    def origins_in(self, start: int, stop: int) -> np.ndarray:
        """The origins with an unbroken window and some readings ahead, all in rows `start` to `stop`."""
        warm_up = max([self.features.lags, *self.features.periods]) + 2
        origins = np.arange(max(start - 1, warm_up), stop - self.horizon)
        read = np.cumsum(np.isfinite(self.readings.actual))
        return origins[
            (self.readings.unbroken[origins] >= self.longest_window)
            & (read[origins + self.horizon] > read[origins])
        ]

    def split_table(self) -> pd.DataFrame:
        """Each part's first and last time, its rows, and the forecasts made in it."""
        index = self.rows.index
        rows = {
            part: (index[r[0]], index[r[-1]], len(r), len(self.origins[part]))
            for part, r in self.parts.items()
        }
        return pd.DataFrame.from_dict(
            rows, orient="index", columns=["first", "last", "rows", "origins"]
        )

    def suspicions(self) -> list[str]:
        """A sentence for each input that nearly equals the target's future in the training part."""
        target = self.training[self.features.target]
        found: dict[object, int] = {}
        for encoder, first_lead in ((self.features.past, 1), (self.features.known, 0)):
            leads = range(first_lead, min(self.horizon, 48) + 1)
            found |= leaking_inputs(
                encoder.transform(self.training.iloc[-5000:]),
                target.iloc[-5000:],
                leads,
            )
        return [
            f"Input {name!r} nearly equals the target {lead} step(s) later. "
            "Unless it is really known that early, the scores are too good: leave it out with `inputs`."
            for name, lead in found.items()
        ]
