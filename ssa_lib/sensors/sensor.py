"""`SoftSensor`: from a table of readings to a tested model that can be taken away."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from optuna.distributions import BaseDistribution

from ssa_lib.errors import InputError, require_choice, require_count
from ssa_lib.evaluation import score
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.saving import save_model
from ssa_lib.search.pareto import pareto_front, shares, topsis
from ssa_lib.search.tuning import tune
from ssa_lib.search.workers import affordable_jobs
from ssa_lib.sensors import baselines, splits
from ssa_lib.sensors.inputs import Inputs, batches_of
from ssa_lib.sensors.settings import settings_front
from ssa_lib.sensors.training import Model, Training, nearest, standardised
from ssa_lib.sensors.validation import (
    MODELS,
    MOST_ROWS,
    Validation,
    one_thread,
    resolve_space,
)
from ssa_lib.sensors.verdict import verdict
from ssa_lib.tables import Encoder, find_column, target_column

COMPARED = ["tuned", "PLS", "default SVR", "mean trajectory"]
_SEGMENTS, _CHUNK = 5, 1000


class Problem(NamedTuple):
    """A checked table as arrays, and the positions of its rows in each part."""

    targets: list[Any]
    inputs: Inputs
    x: np.ndarray
    y: np.ndarray
    development: np.ndarray
    folds: list[splits.Split]
    test: np.ndarray


def _names(value: Any) -> list[Any]:
    return list(value) if pd.api.types.is_list_like(value) else [value]


@dataclass(eq=False)
class SoftSensor:
    """Estimates laboratory values from online readings.

    `fit` searches on validation rows, scores the result once on test rows, and then refits it on all rows.
    It leaves `scores_`, `predictions_`, `study_`, `best_params_`, `teams_`, `inputs_`, `left_out_` and `parts_`.

    Args:
        target: The column to estimate, or a list of them. Rows without a value are neither fitted nor scored.
        model: "svr", K-Means++ regimes with a support vector regression each, or "bp", a small network.
        group: The column that names each row's batch. Whole batches are then held out.
        inputs: The columns known online. By default, every other usable column.
        lags: How many earlier readings of each input to add, with its total so far in the batch if there is a
            `group`. `predict` then needs each batch from its first row.
        shuffle: Hold out random rows or batches, not the last. Only for rows that are independent samples.
        regimes: The SVR's number of regimes. By default 1 to 6, chosen on validation.
        blend: Average the SVR's winner with close trials and a cautious default, and let PLS win a tie.
        weights: How much each target counts. Equal by default.
        sparrow_start: Let a sparrow search choose the network's initial weights.
        space: Changes to the search space: an Optuna distribution, or a fixed value, by name.
        search_rows: The most training rows that an SVR trial uses.
        n_trials: Trials of the search.
        optimizer: Any of `tune`'s single-objective ones.
        n_jobs: Workers. By default one a core.
        seed: On one machine, the same seed gives the same sensor, whatever `n_jobs` is.
        progress: Show a progress bar.
        options: Further arguments of `tune`, such as `{"n_birds": 30}`.
    """

    target: Any
    model: str = "svr"
    _: KW_ONLY
    group: Any = None
    inputs: Sequence[Any] | None = None
    lags: int = 0
    shuffle: bool = False
    regimes: int | None = None
    blend: bool = True
    weights: Sequence[float] | None = None
    sparrow_start: bool = False
    space: Mapping[str, Any] | None = None
    search_rows: int = 800
    n_trials: int = 60
    optimizer: str = "guided"
    n_jobs: int | None = None
    seed: int = 0
    progress: bool = True
    options: Mapping[str, Any] | None = None

    def search_space(self) -> tuple[dict[str, BaseDistribution], dict[str, Any]]:
        """The parameters that are searched, and those that are fixed."""
        require_choice("model", self.model, MODELS)
        if self.regimes is not None if self.model == "bp" else self.sparrow_start:
            raise InputError(
                f"model={self.model!r} does not fit: regimes are for 'svr', and sparrow_start for 'bp'."
            )
        regimes = {} if self.regimes is None else {"regimes": self.regimes}
        return resolve_space(self.model, {**(self.space or {}), **regimes})

    def check(self, table: pd.DataFrame) -> Problem:
        """Raise `InputError` if the settings or the table cannot be fitted. Nothing is trained."""
        self.search_space()
        require_choice("optimizer", self.optimizer, OPTIMIZERS)
        require_choice("shuffle", self.shuffle, [False, True])
        for name, least in {
            "lags": 0,
            "n_trials": 1,
            "seed": 0,
            "search_rows": 20,
        }.items():
            require_count(name, getattr(self, name), least)
        if self.n_jobs not in (None, -1):
            require_count("n_jobs", self.n_jobs)
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"The table is a {type(table).__name__}: give a DataFrame, such as read_table returns."
            )
        columns = [target_column(table, name) for name in _names(self.target)]
        targets, group = [column.name for column in columns], None
        if self.group is not None:
            group = find_column(table, self.group)
        others = [label for label in table.columns if label not in (*targets, group)]
        named = (
            others
            if self.inputs is None
            else [find_column(table, name) for name in _names(self.inputs)]
        )
        roles = pd.Index([*targets, group, *named], object)
        if not targets or roles.has_duplicates:
            problem = (
                f"Column {roles[roles.duplicated()][0]!r} is used twice"
                if targets
                else "There is no target"
            )
            raise InputError(
                f"{problem}: name each column once, as a target, the group or an input."
            )
        shares(self.weights, len(targets))
        y, batches = np.column_stack(columns), batches_of(table, group)
        splits.require_values(np.isfinite(y), targets, 30, "The table")
        if self.lags >= (longest := np.bincount(batches).max()):
            raise InputError(
                f"lags={self.lags} is too many for runs of {longest} rows: give fewer."
            )
        units = np.arange(len(table)) if group is None else batches
        if self.shuffle:
            units = np.random.default_rng(self.seed).permutation(units.max() + 1)[units]
        measured = np.flatnonzero(np.isfinite(y).any(axis=1))
        if group is not None and (count := len(np.unique(units[measured]))) < 3:
            raise InputError(
                f"Column {group!r} has {count} batch(es) with a target value: give 3 or more, or no group."
            )
        development, test = splits.hold_out(measured, units)
        earlier = table.loc[units < units[test].min(), named]
        inputs = Inputs.choose(earlier, self.inputs is not None, group, self.lags)
        x = inputs.transform(table)
        usable = np.isfinite(y) & np.isfinite(x).all(axis=1, keepdims=True)
        development, test = (
            rows[usable[rows].any(axis=1)] for rows in (development, test)
        )
        splits.require_values(
            usable[development], targets, 20, "The part before the test"
        )
        folds = splits.folds(
            development, units, group is None and not self.shuffle, self.model == "svr"
        )
        for train, _ in folds:
            splits.require_values(usable[train], targets, 5, "A training part")
        splits.require_values(
            usable[np.concatenate([held for _, held in folds])],
            targets,
            1,
            "The validation part",
        )
        splits.require_values(usable[test], targets, 1, "The test part")
        for name in targets:
            target_column(table.iloc[development], name)
        return Problem(targets, inputs, x, y, development, folds, test)

    def _validation(self, problem: Problem) -> Validation:
        with one_thread():
            return Validation(
                problem.x,
                problem.y,
                problem.folds,
                shares(self.weights, len(problem.targets)),
                self,
            )

    def _tune(self, objective: Any, n_trials: int, **options: Any) -> Any:
        jobs = affordable_jobs(self.n_jobs) if n_trials > 1 else 1
        return tune(
            objective,
            self.search_space()[0],
            n_trials,
            n_jobs=jobs,
            seed=self.seed,
            **options,
        )

    def fit(self, table: pd.DataFrame) -> Self:
        """Search, test once, and refit on all rows."""
        problem = self.check(table)
        validation = self._validation(problem)
        usual = [
            name
            for name in validation.space
            if name not in {**(self.space or {}), **validation.fixed}
        ]
        first = (
            [
                {name: start[name] for name in usual}
                for start in MODELS[self.model].STARTS
            ]
            if usual
            else []
        )
        options = {
            "optimizer": self.optimizer,
            "first": first,
            "progress": self.progress,
            **(self.options or {}),
        }
        searching = any(
            not distribution.single() for distribution in validation.space.values()
        )
        self.study_ = self._tune(
            validation, self.n_trials if searching else 1, **options
        )
        self.best_params_ = validation.fixed | self.study_.best_params
        self.teams_ = [
            validation.team(self.study_, i, self.blend)
            for i in range(len(problem.targets))
        ]
        self.targets_, self._inputs = problem.targets, problem.inputs
        self.inputs_, self.left_out_ = (
            problem.inputs.encoder.columns,
            problem.inputs.encoder.left_out,
        )
        everything = np.union1d(problem.development, problem.test)
        with one_thread():
            self.predictions_ = self._test(table, problem, validation)
            training = Training(
                problem.x[everything], problem.y[everything], MOST_ROWS, self.seed
            )
            self.model_ = validation.fit(training, self.teams_)
        self._inputs.limits = np.quantile(
            self._inputs.encoder.transform(table.iloc[everything]), [0, 1], axis=0
        )
        self.scores_ = self.errors()
        self.parts_ = pd.Series("not used", table.index, name="part")
        self.parts_.iloc[problem.development], self.parts_.iloc[problem.test] = (
            "training and validation",
            "test",
        )
        return self

    def _test(
        self, table: pd.DataFrame, problem: Problem, validation: Validation
    ) -> pd.DataFrame:
        """Every model's estimates for the test rows, a line for each row and target."""
        targets, inputs, x, y, train, _, test = problem
        training = Training(x[train], y[train], MOST_ROWS, self.seed)
        model, batches = (
            validation.fit(training, self.teams_),
            batches_of(table, inputs.group),
        )
        ages = pd.Series(batches).groupby(batches).cumcount().to_numpy() * (
            inputs.group is not None
        )
        estimates = [
            self._estimate(model, x[test]),
            baselines.pls(training, x[test], validation.pls_components),
            baselines.default_svr(training, x[test]),
            baselines.mean_trajectory(y[train], ages[train], ages[test]),
        ]
        centres = training.centres(self.best_params_.get("regimes", 1))
        place = {
            "batch": "all"
            if inputs.group is None
            else table[inputs.group].to_numpy()[test],
            "regime": nearest(standardised(training.scales, x[test]), centres) + 1,
            "segment": np.arange(len(test)) * _SEGMENTS // len(test) + 1,
        }
        values = dict(zip(["actual", *COMPARED], [y[test], *estimates], strict=True))
        lines = [
            pd.DataFrame(
                place | {"target": name} | {key: v[:, i] for key, v in values.items()},
                table.index[test],
            )
            for i, name in enumerate(targets)
        ]
        return pd.concat(lines).dropna(subset="actual")

    def _estimate(self, model: Model, x: np.ndarray) -> np.ndarray:
        estimates, complete = (
            np.full((len(x), len(self.targets_)), np.nan),
            np.flatnonzero(np.isfinite(x).all(axis=1)),
        )
        for start in range(0, len(complete), _CHUNK):
            rows = complete[start : start + _CHUNK]
            estimates[rows] = MODELS[self.model].predict(model, x[rows])
        return estimates

    def _require_fitted(self) -> None:
        if not hasattr(self, "model_"):
            raise InputError("This sensor is not fitted: call fit(table) first.")

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A column for each target, and a `flag` that names any input outside the training range or missing.

        Columns are matched by name. A row with a missing input gets no estimate.
        """
        self._require_fitted()
        if not isinstance(rows, pd.DataFrame):
            raise InputError(
                f"rows is a {type(rows).__name__}: give a DataFrame, such as table.iloc[[0]] for one row."
            )
        estimates = pd.DataFrame(
            self._estimate(self.model_, self._inputs.transform(rows)),
            rows.index,
            self.targets_,
        )
        return estimates.assign(
            **{
                "input flag" if "flag" in self.targets_ else "flag": self._inputs.flags(
                    rows
                )
            }
        )

    def errors(self, by: str | None = None) -> pd.DataFrame:
        """Test errors in the data's units by model and target, and by "batch", "regime" or consecutive "segment"."""
        self._require_fitted()
        require_choice("by", by, [None, "batch", "regime", "segment"])
        keys = ["target"] if by is None else ["target", by]
        lines = [
            {
                "model": model,
                **dict(zip(keys, key, strict=True)),
                "rows": len(part),
                **score(part.actual, part[model]),
            }
            for key, part in self.predictions_.groupby(
                keys, sort=by in ("regime", "segment")
            )
            for model in COMPARED
        ]
        columns = [
            "model",
            *keys,
            "rmse",
            "mae",
            "r2",
            "mse",
            "mape",
            "mape_left_out",
            "rows",
        ]
        return pd.DataFrame(lines)[columns].astype({"mape_left_out": int})

    def verdict(self) -> str:
        """How the sensor did against the best baseline, and what to be wary of."""
        self._require_fitted()
        return verdict(self)

    def size_front(
        self, table: pd.DataFrame, n_trials: int = 200, weights: Any = None
    ) -> pd.DataFrame:
        """Trade validation `error` against `size` with NSGA-II, from the winner of `fit`, which is trial 0.

        Returns the Pareto front of the same `table`, ranked by TOPSIS with `weights` for error and size.
        """
        self._require_fitted()
        shares(weights, 2)
        objective, objectives = (
            self._validation(self.check(table)).error_and_size,
            ["error", "size"],
        )
        options = {
            "optimizer": "nsga2",
            "n_objectives": 2,
            "first": [self.study_.best_params],
        }
        study = self._tune(objective, n_trials, progress=self.progress, **options)
        return topsis(
            pareto_front(study, objectives).astype({"size": int}),
            objectives,
            weights=weights,
        )

    def settings_front(
        self,
        table: pd.DataFrame,
        maximize: Any = (),
        minimize: Any = (),
        *,
        vary: Any = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Search the inputs with NSGA-II for the best trade-offs, and rank them by TOPSIS.

        Args:
            table: The data whose range the settings must keep to.
            maximize: Targets or numeric inputs that should be high.
            minimize: Those that should be low.
            vary: The inputs that can be set, all by default. The rest keep their middle value.
            **options: `n_trials` (600), and TOPSIS `weights` in the order of `maximize` and then `minimize`.
        """
        self._require_fitted()
        vary = self.inputs_ if vary is None else _names(vary)
        return settings_front(
            self, table, _names(maximize), _names(minimize), vary, **options
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the sensor, with its scores and study, for `ssa_lib.load`."""
        self._require_fitted()
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        fitted = {
            name: value for name, value in vars(self).items() if name.endswith("_")
        }
        save_model(
            folder,
            "SoftSensor",
            {"settings": settings, "fitted": fitted, "inputs": asdict(self._inputs)},
        )

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild what `save` wrote."""
        sensor, inputs = cls(**state["settings"]), state["inputs"]
        vars(sensor).update(
            state["fitted"],
            _inputs=Inputs(**inputs | {"encoder": Encoder(**inputs["encoder"])}),
        )
        return sensor
