"""A user's table as one checked series with its inputs, divided into three parts."""

from typing import Any

import pandas as pd

from ssa_lib.errors import InputError
from ssa_lib.forecasting import leaks
from ssa_lib.forecasting.calendar_rules import CalendarRules
from ssa_lib.forecasting.features import Layout
from ssa_lib.forecasting.local_clock import follows_local_clock, model_steps
from ssa_lib.forecasting.parts import parts_of
from ssa_lib.forecasting.public_holidays import holiday_columns
from ssa_lib.forecasting.rows import as_table, column_labels, past_times, with_future
from ssa_lib.forecasting.schedule import Schedule
from ssa_lib.forecasting.settings import ForecastSettings, bounds_of
from ssa_lib.forecasting.special_days import find_rules
from ssa_lib.tables import Encoder, Grid, require_one_series, target_column
from ssa_lib.tables.angles import is_angle

# Rows × (2 × columns + horizon), so that a fit on two workers stays within 2 GB. A
# column counts twice, because a network reads its levels and its changes.
MOST_CELLS = 18_000_000
_FEWEST_TRAINING_ROWS = 24
_HORIZONS_IN_TRAINING = 2
_ADVISED_TRAINING_ROWS = 40  # beside the horizon: it leaves room for a window
_ADVISED_LATER_ROWS = 4
_STRAY_SHARE = 0.1  # of the readings may pass a bound, as a meter at rest does
_MADE_FROM_THE_FUTURE = "made from the target's future"


class Series:
    """Whatever is wrong with a table is found here.

    Attributes:
        horizon: The steps that the models forecast: the user's gap and horizon.
        rows: The table on its grid, from the first reading to the last time forecast.
        steps: Those rows as the models see them: on the local clock, if `local`.
        times: Each step's real time. NaT for an hour that the clock skipped.
        parts: The steps of the training, validation and test parts.
        left_out: Inputs that give the future away, with the reason.
        rules: The calendar rules that were found. Each has become a known input.
    """

    def __init__(self, frame: pd.DataFrame, settings: ForecastSettings) -> None:
        self._settings = settings
        self.schedule = Schedule.of(settings)
        self.horizon = self.schedule.furthest
        table = as_table(frame)
        require_one_series(table)
        target = _target(table, settings.target)
        self.layout = self._layout(table, target.name)
        self.rows = self._on_grid(table, target)
        if settings.holidays:
            self._add_holidays(settings.holidays)

        parts = parts_of(past_times(self.rows, target.name), settings, self.grid.zone)
        early = self.rows[target.name].iloc[: parts["training"].stop]
        self.local = follows_local_clock(early, self.grid)
        steps, self.times, n_past = model_steps(
            self.rows, target.name, self.grid, self.local
        )
        self.steps = steps.iloc[: n_past + self.horizon]
        self.times = self.times[: len(self.steps)]
        self.parts = parts_of(steps.index[:n_past], settings, self.grid.zone)
        self._require_training()
        self._require_within_bounds()

        # Those that the user has named are her responsibility, and stay.
        kept = {target.name, *self.layout.known, *self.layout.named}
        leaking = self._leaking([each for each in self.steps if each not in kept])
        self.left_out = dict.fromkeys(leaking, _MADE_FROM_THE_FUTURE)
        self.steps = self.steps.drop(columns=list(self.left_out))
        self.rules = CalendarRules()
        if settings.recipe != "plain":
            self._add_rules()

    @property
    def training(self) -> pd.DataFrame:
        return self.steps.iloc[: self.parts["training"].stop]

    def _layout(self, table: pd.DataFrame, target: Any) -> Layout:
        settings = self._settings
        known = column_labels(table, settings.known)
        if target in known:
            raise InputError(
                f"known names the target {target!r}: "
                "its future is what we forecast, so remove it."
            )
        plain = settings.recipe == "plain"
        return Layout(
            target=target,
            known=known,
            named=column_labels(table, settings.inputs),
            scaling=settings.scaling or ("minmax" if plain else "zscore"),
            collinear=settings.collinear,
            repair=settings.repair_outliers,
            with_effect=not plain,
        )

    def _on_grid(self, table: pd.DataFrame, target: pd.Series) -> pd.DataFrame:
        inputs = self.layout.named
        if self._settings.inputs is None:
            inputs = column_labels(table, table.columns)
        labels = dict.fromkeys([target.name, *inputs, *self.layout.known])
        table = table[list(labels)].copy()
        table[target.name] = target.to_numpy()

        self.grid = Grid.of(table[[target.name]])
        rows = self.grid.align(table, target.name)
        self.schedule.require_fit_for(self.grid, rows.index[0])
        rows = rows.iloc[rows[target.name].notna().argmax() :]
        if self.horizon >= len(rows):
            raise InputError(
                f"{self.schedule} is longer than the {len(rows)} rows of data: "
                "shorten it."
            )
        self.n_cells = len(rows) * (2 * len(labels) + self.horizon)
        if self.n_cells > MOST_CELLS:
            raise InputError(
                f"{len(rows):,} rows × (2 × {len(labels)} columns + {self.horizon} "
                f"steps ahead) is over the limit of {MOST_CELLS:,}: take a longer step "
                "with read_table(step='15min') (--step), or fewer rows or inputs."
            )
        return with_future(rows, self.grid, target.name, self.schedule)

    def _add_holidays(self, country: str) -> None:
        """Each kind of day that has occurred becomes a known input."""
        days = holiday_columns(self.rows.index, self.grid, country)
        read = days[self.rows[self.layout.target].notna()]
        kinds = list(days.columns[read.nunique() > 1])
        if not kinds:
            raise InputError(
                f"The table spans no holiday of {country!r}, and their effect must be "
                "learnt from the past: give more rows, or leave `holidays` out."
            )
        self.rows = self.rows.assign(**days[kinds])
        self.layout.known += kinds

    def _add_rules(self) -> None:
        """Each calendar rule that the training part follows becomes a known input."""
        known = self.training[self.layout.known]
        numbers = Encoder.fit(known, self.layout.known).transform(known)
        target = self.training[self.layout.target]
        self.rules = find_rules(target, numbers, self.grid, self._settings.holidays)
        self.rows = self.rules.added_to(self.rows)
        self.steps = self.rules.added_to(self.steps)
        self.layout.known += self.rules.names

    def _require_within_bounds(self) -> None:
        readings = self.training[self.layout.target].dropna()
        outside = 1 - readings.between(*bounds_of(self._settings)).mean()
        if outside > _STRAY_SHARE:
            raise InputError(
                f"{outside:.0%} of the readings lie outside "
                f"bounds={self._settings.bounds!r}: they run from {readings.min():.4g} "
                f"to {readings.max():.4g}, so give bounds in that unit."
            )

    def _require_training(self) -> None:
        fewest = max(_FEWEST_TRAINING_ROWS, _HORIZONS_IN_TRAINING * self.horizon)
        if len(self.training) < fewest:
            raise self.too_few("training")
        target = self.training[self.layout.target]
        if not target.min() < target.max():
            raise InputError(
                f"The target {target.name!r} never varies in the training part: "
                "drop the rows before it does."
            )

    def too_few(self, part: str) -> InputError:
        """The error for a part that cannot be learnt from, or judged on."""
        n_rows = self.parts["test"].stop
        training_share, *later_shares = self._settings.split
        n_training = max(_ADVISED_TRAINING_ROWS, self.horizon) + self.horizon
        for_later = _ADVISED_LATER_ROWS / min(later_shares)
        needed = int(max(n_training / training_share, for_later)) + 1
        remedy = "close the gaps, shorten the window"
        if n_rows < needed:
            remedy = f"give more rows ({needed} are enough)"
        if self._settings.test_from is not None:
            direction = "earlier" if part == "test" else "later"
            remedy = f"choose a test_from that is {direction}"
        if self.horizon > 1:
            remedy += ", or shorten the horizon"
        return InputError(
            f"{n_rows} rows leave too few complete examples in the {part} part at "
            f"{self.schedule}: {remedy}."
        )

    def _leaking(self, columns: list[Any]) -> list[Any]:
        """Those of these inputs that are made from the target's future."""
        others = self.training[columns]
        encoder = Encoder.fit(others)
        numbers = [each for each in encoder.columns if each not in encoder.categories]
        inputs = encoder.transform(others)[numbers]
        return leaks.made_from_the_future(inputs, self.training[self.layout.target])

    def suspicions(self, past: Encoder, known: Encoder) -> list[str]:
        """A sentence for each input that was left out, or that perhaps should be."""
        target = self.training[self.layout.target]
        copies: dict[Any, int] = {}
        for encoder, first_lead in (past, 1), (known, 0):
            inputs = encoder.transform(self.training)
            inputs = inputs.drop(columns=self.rules.names, errors="ignore")
            copies |= leaks.early_copies(inputs, target, first_lead, self.horizon)
        sentences = [
            f"Input {name!r} is left out, because the target's later values explain "
            "it, as they do a centred mean or a decomposition of the whole series. "
            "If it is really known in time, list it in `inputs`."
            for name in self.left_out
        ]
        listed = dict.fromkeys([*self.layout.named, *self.layout.known])
        explained = [*copies, *self.rules.names, target.name]
        unexplained = [name for name in listed if name not in explained]
        sentences += [
            f"Input {name!r} seems to be made from the target's later values, as a "
            "centred mean or a decomposition of the whole series is. Unless it is "
            "really known in time, the scores are too good."
            for name in (self._leaking(unexplained) if unexplained else [])
        ]
        return sentences + [
            f"Input {name!r} nearly equals the target {lead} step(s) later. "
            "Unless it is really known that early, the scores are too good: "
            "leave it out with `inputs`."
            for name, lead in copies.items()
        ]


def _target(table: pd.DataFrame, name: Any) -> pd.Series:
    target = target_column(table, name)
    if is_angle(target):
        raise InputError(
            f"The target {target.name!r} is an angle, in which 359° lies next to 0°: "
            "a target must be a plain number, so forecast its sine and its cosine, "
            "and join the two forecasts with arctan2."
        )
    return target
